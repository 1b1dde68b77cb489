tool_sources += files('arguments.c', 'profile.c', 'summary.c')
