install_data('profgen.bash', rename: 'profgen', install_dir: get_option('datadir') / 'bash-completion/completions')

# The manual goes with every file that it links to, at the same relative paths.
manual_dir = get_option('datadir') / 'doc/profgen'
install_subdir('../docs', install_dir: manual_dir)
foreach path : ['README.md', 'CHANGELOG.md', 'ARCHITECTURE.md', 'CONTRIBUTING.md', 'LICENSE', 'examples/hottest.c',
                'examples/train-profile.yml', 'include/profgen.h', 'src/perf/README.md', 'src/writer/README.md',
                'tests/bench/README.md', 'tests/lbrsim/README.md']
    install_data('..' / path, rename: path, install_dir: manual_dir)
endforeach

lowdown = find_program('lowdown', required: get_option('man'))
pages = {
    'profgen': ['turn Linux perf recordings into compiler profiles', ['options']],
    'profgen-optimize': ['build a project with a profile, and measure the gain', ['optimize']],
    'profgen-build': ['build a project with a committed profile', ['reuse', 'build']],
    'profgen-compare': ['tell whether one command is faster than another', ['compare']],
    'profgen-record': ['sample the branches of a program', ['record']],
    'profgen-watch': ['sample a service into a store, through its restarts', ['watch', 'store']],
    'profgen-check': ['tell how much of a profile applies to a build', ['check']],
    'profgen-refresh': ['rewrite an old profile so that it fits a new build', ['refresh']],
    'profgen-merge': ['merge, show and compare sample profiles', ['profiles']],
    'profgen-report': ['write a profile as one HTML page', ['report']],
    'profgen-memprof': ['merge and show heap profiles', ['memprof']],
    'profgen-fleet': ['convert many recordings on a Dask cluster', ['fleet']],
}
man_pages = []
foreach name, page : lowdown.found() ? pages : {}
    inputs = []
    foreach stem : page[1]
        inputs += '../docs/@0@.md'.format(stem)
    endforeach
    man_pages += custom_target(input: inputs, output: name + '.1', capture: true,
                               command: [files('manpage'), lowdown, name, page[0], meson.project_version(), '@INPUT@'],
                               install: true, install_dir: get_option('mandir') / 'man1')
endforeach
foreach name, page : lowdown.found() ? {'show': 'merge', 'overlap': 'merge', 'flags': 'build'} : {}
    install_symlink('profgen-@0@.1'.format(name), pointing_to: 'profgen-@0@.1'.format(page),
                    install_dir: get_option('mandir') / 'man1')
endforeach
