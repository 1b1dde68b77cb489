sources += files(
    'callees.c',
    'gcc_names.c',
    'indexer.c',
    'source_index.c',
    'symbolizer.c',
)
