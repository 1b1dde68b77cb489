tool_sources += files('json.c', 'label.c', 'text.c')
