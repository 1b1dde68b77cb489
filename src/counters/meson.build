sources += files(
    'bolt_traces.c',
    'context_trie.c',
    'copy.c',
    'counter_set.c',
    'counters.c',
    'ledger.c',
    'merge.c',
    'tally.c',
    'text_reader.c',
    'text_writer.c',
)
