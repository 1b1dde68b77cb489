sources += files('check.c', 'layouts.c', 'llvm_stats.c', 'plain_names.c', 'profile_use.c', 'removed_probes.c',
                 'salvage.c', 'worth.c')
