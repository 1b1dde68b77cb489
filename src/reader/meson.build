sources += files(
    'binary.c',
    'decoder.c',
    'extbinary.c',
    'reader.c',
    'text.c',
)
