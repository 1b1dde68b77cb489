sources += files(
    'build_ids.c',
    'convergence.c',
    'data_file.c',
    'data_frame.c',
    'record.c',
    'workload.c',
)
subdir('hardware')
subdir('software')
