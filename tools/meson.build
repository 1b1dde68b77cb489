tool_sources = files(
    'build.c', 'check.c', 'compare.c', 'compare/timing.c', 'convert.c', 'convert/builds.c', 'convert/option_table.c',
    'convert/run.c', 'convert/settings.c', 'convert/stats.c', 'convert/summary.c', 'flags.c', 'hints.c', 'main.c',
    'memprof.c', 'merge.c', 'merge/inputs.c', 'merge/refreshing.c', 'messages.c', 'optimize.c',
    'optimize/result_json.c', 'optimize/result_text.c', 'options.c', 'overlap.c', 'record.c', 'record/arguments.c',
    'record/profile.c', 'refresh.c', 'report.c', 'show.c', 'show/json.c', 'show/label.c', 'show/store.c',
    'show/stored_build.c', 'show/text.c', 'watch.c')
profgen = executable('profgen', tool_sources, dependencies: core, install: true)
install_data('profgen-fleet', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
