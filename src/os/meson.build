sources += files(
    'input.c',
    'job.c',
    'links.c',
    'mapped_file.c',
    'output.c',
    'overwrite.c',
)
