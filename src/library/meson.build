public_sources = files('library.c')
sources += public_sources
