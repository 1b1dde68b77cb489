sources += files('check.c', 'facts.c', 'shifts.c')
