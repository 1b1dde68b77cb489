sources += files(
    'bolt_traces.c',
    'branch_fit.c',
    'context_trie.c',
    'counter_set.c',
    'counters.c',
    'ledger.c',
    'merge.c',
    'periods.c',
    'scale.c',
    'tally.c',
    'text_reader.c',
    'text_writer.c',
)
