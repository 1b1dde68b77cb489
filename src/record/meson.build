sources += files(
    'build_ids.c',
    'command.c',
    'convergence.c',
    'data_file.c',
    'data_frame.c',
    'draft.c',
    'perf_event.c',
    'procfs.c',
    'record.c',
    'signals.c',
    'workload.c',
)
subdir('hardware')
subdir('software')
