sources += files(
    'binary.c',
    'extbinary.c',
    'gcc.c',
    'limits.c',
    'text.c',
    'text_names.c',
    'writer.c',
)
