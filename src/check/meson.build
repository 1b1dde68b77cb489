sources += files('check.c', 'facts.c', 'profile_use.c', 'shifts.c')
