tool_sources += files('inputs.c')
