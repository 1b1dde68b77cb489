sources += files(
    'build_ids.c',
    'convergence.c',
    'data_file.c',
    'idle.c',
    'record.c',
    'result.c',
    'workload.c',
)
subdir('hardware')
subdir('software')
