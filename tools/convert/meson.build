tool_sources += files('advice.c', 'option_table.c', 'run.c', 'settings.c', 'stats.c', 'summary.c')
