sources += files(
    'binary.c',
    'compress.c',
    'extbinary.c',
    'gcc.c',
    'slices.c',
    'text.c',
    'text_names.c',
    'writer.c',
)
subdir('propeller')
