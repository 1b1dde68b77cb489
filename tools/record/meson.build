tool_sources += files('arguments.c', 'summary.c')
