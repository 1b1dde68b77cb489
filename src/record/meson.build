sources += files(
    'build_ids.c',
    'convergence.c',
    'data_file.c',
    'idle.c',
    'loaded_id.c',
    'record.c',
    'relay.c',
    'result.c',
    'workload.c',
)
subdir('hardware')
subdir('software')
