tool_sources += files('summary.c')
