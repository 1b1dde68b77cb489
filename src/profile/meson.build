sources += files(
    'density.c',
    'encoding.c',
    'layout.c',
    'merge.c',
    'outline.c',
    'overlap.c',
    'profile.c',
    'ranking.c',
    'summary.c',
)
