tool_sources += files('outcome.c', 'progress.c', 'sampled_files.c', 'settings.c')
