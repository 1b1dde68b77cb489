# These parts of the hook are in the library too, where the tests reach them.
hook_command_lines = files('hook/added_flags.c', 'hook/argument.c', 'hook/argv.c', 'hook/call_files.c',
                           'hook/compiler_call.c', 'hook/strip_options.c')
sources += hook_command_lines
sources += files('bolt.c', 'bolt_tools.c', 'build.c', 'coverage.c', 'hooked.c', 'kept_binaries.c', 'optimize.c',
                 'post_link.c', 'probe_sections.c', 'rebuild.c', 'recipe.c', 'recipe_file.c', 'sampling.c', 'server.c',
                 'stash.c', 'state.c', 'static_names.c', 'training.c', 'units.c', 'unsampled.c', 'unstripped.c',
                 'verdict.c', 'workload_builds.c', 'workloads.c')
sources += files('compare/compare.c', 'compare/estimate.c', 'compare/meter.c', 'compare/run.c')
sources += files('reuse/debug_files.c', 'reuse/fit.c', 'reuse/history.c', 'reuse/layouts.c', 'reuse/pass.c',
                 'reuse/pass_flags.c', 'reuse/products.c', 'reuse/reuse.c', 'reuse/stored.c', 'reuse/tree.c')
sources += files('search/contest.c', 'search/optimized.c', 'search/search.c')
sources += files('transaction/baseline.c', 'transaction/files.c', 'transaction/includes.c', 'transaction/journal.c',
                 'transaction/sources.c', 'transaction/transaction.c', 'transaction/undo.c')

# The hook is loaded into other programs, so it has no sanitizer, and none of the checked functions that musl lacks.
# profgen carries its bytes, and needs no file beside it.
hook = shared_module('hook', hook_command_lines, 'hook/hook.c', 'hook/rustc.c', 'hook/strip.c',
                     'hook/profile_path.c', 'hook/tool.c', 'hook/variants.c',
                     gnu_symbol_visibility: 'hidden', link_args: '-fno-sanitize=all',
                     c_args: ['-g0', '-fno-sanitize=all', '-U_FORTIFY_SOURCE', '-Wp,-U_FORTIFY_SOURCE',
                              '-U_FILE_OFFSET_BITS', '-U_TIME_BITS', '-fno-stack-protector'],
                     override_options: ['b_sanitize=none', 'b_lto=false'])
sources += custom_target('build_hook', input: hook, output: 'build_hook.c', capture: true,
                         command: [embed, 'pg_build_hook', '@INPUT@'])
