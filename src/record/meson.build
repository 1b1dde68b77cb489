sources += files(
    'command.c',
    'convergence.c',
    'data_file.c',
    'data_frame.c',
    'draft.c',
    'procfs.c',
    'record.c',
    'signals.c',
    'workload.c',
)
subdir('hardware')
subdir('software')
