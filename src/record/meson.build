sources += files(
    'command.c',
    'data_file.c',
    'procfs.c',
    'record.c',
    'signals.c',
    'workload.c',
)
subdir('hardware')
subdir('software')
