sources += files('code_copy.c', 'file.c', 'interval.c', 'series.c', 'tidy.c', 'tree.c', 'writer.c')
