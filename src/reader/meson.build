sources += files(
    'binary.c',
    'decoder.c',
    'extbinary.c',
    'gcc.c',
    'merge_files.c',
    'reader.c',
    'text.c',
)
