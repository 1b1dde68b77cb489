public_sources = files('library.c', 'merge.c', 'walk.c')
sources += public_sources
