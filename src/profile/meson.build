sources += files(
    'cold.c',
    'density.c',
    'encoding.c',
    'gcc_details.c',
    'gcc_fold.c',
    'layout.c',
    'merge.c',
    'outline.c',
    'overlap.c',
    'profile.c',
    'ranking.c',
    'summary.c',
)
