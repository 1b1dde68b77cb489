install_data('profgen.bash', rename: 'profgen', install_dir: get_option('datadir') / 'bash-completion/completions')

lowdown = find_program('lowdown', required: get_option('man'))
pages = {
    'profgen': ['options', 'turn Linux perf recordings into compiler profiles'],
    'profgen-optimize': ['optimize', 'build a project with a profile, and measure the gain'],
    'profgen-build': ['reuse', 'build a project with a committed profile'],
    'profgen-compare': ['compare', 'tell whether one command is faster than another'],
    'profgen-record': ['record', 'sample the branches of a program'],
    'profgen-watch': ['watch', 'sample a service into a store, through its restarts'],
    'profgen-check': ['check', 'tell how much of a profile applies to a build'],
    'profgen-refresh': ['refresh', 'rewrite an old profile so that it fits a new build'],
    'profgen-merge': ['profiles', 'merge, show and compare sample profiles'],
    'profgen-report': ['report', 'write a profile as one HTML page'],
    'profgen-memprof': ['memprof', 'merge and show heap profiles'],
    'profgen-fleet': ['fleet', 'convert many recordings on a Dask cluster'],
}
man_pages = []
foreach name, page : lowdown.found() ? pages : {}
    man_pages += custom_target(input: '../docs/@0@.md'.format(page[0]), output: name + '.1', capture: true,
                               command: [files('manpage'), lowdown, name, page[1], '@INPUT@', meson.project_version()],
                               install: true, install_dir: get_option('mandir') / 'man1')
endforeach
foreach name, page : lowdown.found() ? {'show': 'merge', 'overlap': 'merge', 'flags': 'build'} : {}
    install_symlink('profgen-@0@.1'.format(name), pointing_to: 'profgen-@0@.1'.format(page),
                    install_dir: get_option('mandir') / 'man1')
endforeach
