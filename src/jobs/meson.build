sources += files('job.c')
