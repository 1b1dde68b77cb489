sources += files(
    'addresses.c',
    'collection.c',
    'contributions.c',
    'copies.c',
    'counting.c',
    'diagnosis.c',
    'finish.c',
    'fit.c',
    'mappings.c',
    'match.c',
    'match_index.c',
    'sample_ledger.c',
    'sampled_files.c',
    'stability.c',
    'tracked.c',
)
subdir('infer')
