sources += files(
    'collection.c',
    'copies.c',
    'diagnosis.c',
    'fit.c',
    'match.c',
    'sample_ledger.c',
    'sampled_files.c',
    'targets.c',
)
