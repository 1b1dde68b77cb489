sources += files(
    'command.c',
    'input.c',
    'job.c',
    'mapped_file.c',
    'output.c',
    'overwrite.c',
    'path.c',
    'perf_event.c',
    'process_tree.c',
    'procfs.c',
    'signals.c',
)
