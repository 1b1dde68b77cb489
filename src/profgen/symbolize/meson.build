sources += files(
    'callees.c',
    'gcc_names.c',
    'gcc_rows.c',
    'indexer.c',
    'source_index.c',
    'symbolizer.c',
)
