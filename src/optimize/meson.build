sources += files('build.c', 'compare/compare.c', 'compare/estimate.c', 'hook/argv.c', 'hook/command_line.c',
                 'hooked.c', 'static_names.c', 'unstripped.c', 'workload_builds.c', 'optimize.c',
                 'post_link.c', 'rebuild.c', 'recipe.c', 'server.c', 'stash.c', 'state.c', 'training.c')
sources += files('bolt.c', 'compare/meter.c', 'compare/run.c')
sources += files('coverage.c', 'kept_binaries.c', 'sampling.c', 'transaction/baseline.c', 'transaction/files.c',
                 'transaction/includes.c', 'probe_sections.c', 'unsampled.c',
                 'transaction/journal.c', 'transaction/sources.c', 'transaction/transaction.c', 'transaction/undo.c',
                 'units.c', 'verdict.c', 'workloads.c')
sources += files('recipe_file.c', 'search/contest.c', 'search/optimized.c', 'search/search.c')
sources += files('reuse/debug_files.c')
sources += files('bolt_tools.c', 'reuse/fit.c', 'reuse/history.c', 'reuse/layouts.c', 'reuse/pass.c',
                 'reuse/pass_flags.c', 'reuse/products.c', 'reuse/reuse.c', 'reuse/stored.c', 'reuse/tree.c')

# The hook is loaded into other programs, so it has no sanitizer, and none of the checked functions that musl lacks.
# profgen carries its bytes, and needs no file beside it.
hook = shared_module('hook', 'hook/argv.c', 'hook/command_line.c', 'hook/hook.c', 'hook/rustc.c', 'hook/strip.c',
                     'hook/profile_path.c', 'hook/tool.c', 'hook/variants.c',
                     gnu_symbol_visibility: 'hidden', link_args: '-fno-sanitize=all',
                     c_args: ['-g0', '-fno-sanitize=all', '-U_FORTIFY_SOURCE', '-Wp,-U_FORTIFY_SOURCE',
                              '-U_FILE_OFFSET_BITS', '-U_TIME_BITS', '-fno-stack-protector'],
                     override_options: ['b_sanitize=none', 'b_lto=false'])
sources += custom_target('build_hook', input: hook, output: 'build_hook.c', capture: true,
                         command: [embed, 'pg_build_hook', '@INPUT@'])
