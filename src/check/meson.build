sources += files('check.c', 'facts.c', 'plain_names.c', 'profile_use.c', 'shifts.c')
