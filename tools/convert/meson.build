tool_sources += files('advice.c', 'option_table.c', 'progress.c', 'run.c', 'sampled_files.c', 'settings.c', 'stats.c',
                      'summary.c')
