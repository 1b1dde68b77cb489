sources += files(
    'context_trie.c',
    'copy.c',
    'counter_set.c',
    'counters.c',
    'ledger.c',
    'merge.c',
    'text_reader.c',
    'text_writer.c',
)
