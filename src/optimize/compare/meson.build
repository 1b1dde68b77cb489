sources += files('compare.c', 'estimate.c')
