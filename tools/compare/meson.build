tool_sources += files('timing.c')
