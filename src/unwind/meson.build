sources += files(
    'collection.c',
    'counters.c',
    'diagnosis.c',
    'match.c',
    'sample_ledger.c',
    'stacks.c',
    'targets.c',
    'trie.c',
    'unwinder.c',
    'walker.c',
    'window.c',
)
