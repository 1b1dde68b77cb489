tool_sources += files('advice.c', 'outcome.c', 'progress.c', 'sampled_files.c', 'settings.c')
