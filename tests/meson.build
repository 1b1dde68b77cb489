fs = import('fs')
cmocka = dependency('cmocka', required: get_option('tests'))
python = find_program('/usr/bin/python3', 'python3', required: get_option('tests'))
if not cmocka.found() or not python.found()
    subdir_done()
endif

# Tests are found by name, so that none can be forgotten. After adding one, run `meson setup --reconfigure`.
found = {}
foreach kind, pattern : {'unit': '*_test.c', 'fuzz': '*_fuzz.c', 'probes': '*.c', 'cli': 'test_*.py'}
    found += {kind: run_command('sh', '-c', 'cd "$0" && find . -path "./$1/$2" | sort', meson.current_source_dir(),
                                kind, pattern, check: true).stdout().split()}
endforeach

foreach file : found['unit']
    name = fs.name(fs.parent(file)) + '_' + fs.stem(file)
    test(name, executable(name, file, dependencies: [core, cmocka], include_directories: 'unit'), suite: 'unit',
         timeout: 300)
endforeach

# The second is the first release's example with that release's header, on today's shared library.
release = 'fixtures/release-0.1.0'
programs = [executable('hottest', '../examples/hottest.c', dependencies: core),
            executable('released_hottest', release / 'hottest.c', include_directories: release, link_with: shared)]

# Without libFuzzer, a fuzz target runs each file that it is given once.
foreach file : found['fuzz']
    programs += executable(fs.stem(file), file, get_option('fuzzers') ? [] : 'fuzz/replay.c', dependencies: core,
                           link_args: get_option('fuzzers') ? '-fsanitize=fuzzer' : [])
endforeach
foreach file : found['probes']
    programs += executable(fs.stem(file), file, dependencies: core)
endforeach

foreach file : found['cli']
    test(fs.stem(file), python, args: ['-B', files('cli/run.py'), fs.stem(file)],
         depends: [profgen, shared] + programs + man_pages,
         env: {'PROFGEN_BUILD': meson.project_build_root()}, protocol: 'tap', suite: file.contains('install') ? 'package' : 'cli',
         timeout: 900)
endforeach
