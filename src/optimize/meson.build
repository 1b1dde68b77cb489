sources += files('build.c', 'compare/compare.c', 'compare/estimate.c', 'hook/command_line.c', 'optimize.c',
                 'post_link.c', 'rebuild.c', 'recipe.c', 'server.c', 'stash.c', 'state.c', 'training.c')

# The hook is loaded into other programs, so it has no sanitizer. profgen carries its bytes, and needs no file beside it.
hook = shared_module('hook', 'hook/command_line.c', 'hook/hook.c', gnu_symbol_visibility: 'hidden',
                     c_args: ['-g0', '-fno-sanitize=all'], link_args: '-fno-sanitize=all',
                     override_options: ['b_sanitize=none', 'b_lto=false'])
sources += custom_target('build_hook', input: hook, output: 'build_hook.c', capture: true,
                         command: [embed, 'pg_build_hook', '@INPUT@'])
