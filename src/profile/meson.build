sources += files(
    'layout.c',
    'outline.c',
    'profile.c',
    'summary.c',
)
