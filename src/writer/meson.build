sources += files(
    'binary.c',
    'extbinary.c',
    'gcc.c',
    'text.c',
    'writer.c',
)
