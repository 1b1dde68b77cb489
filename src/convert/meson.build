sources += files(
    'conversion.c',
    'files.c',
    'losses.c',
    'product.c',
    'products.c',
    'request.c',
    'review.c',
)
