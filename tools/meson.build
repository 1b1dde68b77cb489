tool_sources = files('build.c', 'check.c', 'compare.c', 'convert.c', 'hints.c', 'main.c', 'memprof.c', 'merge.c', 'messages.c', 'optimize.c', 'options.c', 'overlap.c',
                     'record.c', 'report.c', 'show.c')
subdir('compare')
subdir('convert')
subdir('merge')
subdir('record')
subdir('show')
profgen = executable('profgen', tool_sources, dependencies: core, install: true)
install_data('profgen-fleet', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
