sources += files(
    'binary.c',
    'extbinary.c',
    'text.c',
    'writer.c',
)
