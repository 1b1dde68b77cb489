public_sources = files('errors.c', 'library.c', 'merge.c', 'walk.c')
sources += public_sources
