sources += files(
    'stacks.c',
    'unwinder.c',
    'walker.c',
    'window.c',
)
