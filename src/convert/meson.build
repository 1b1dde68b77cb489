sources += files(
    'losses.c',
    'verdict.c',
)
