tool_sources += files('outcome.c', 'progress.c', 'settings.c')
