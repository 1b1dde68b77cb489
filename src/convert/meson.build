sources += files(
    'combine.c',
    'conversion.c',
    'files.c',
    'layout.c',
    'losses.c',
    'namesakes.c',
    'own_code.c',
    'product.c',
    'products.c',
    'request.c',
    'review.c',
)
