sources += files(
    'combine.c',
    'compiler_flags.c',
    'conversion.c',
    'files.c',
    'losses.c',
    'namesakes.c',
    'own_code.c',
    'product.c',
    'request.c',
    'reshape.c',
    'review.c',
    'stored.c',
)
