sources += files('check.c', 'facts.c', 'llvm_stats.c', 'plain_names.c', 'profile_use.c', 'shifts.c')
