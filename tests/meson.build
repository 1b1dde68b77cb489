fs = import('fs')
cmocka = dependency('cmocka', version: '>=1.1.5', required: get_option('tests'))
python = find_program('/usr/bin/python3', 'python3', version: '>=3.11', required: get_option('tests'))
if not cmocka.found() or not python.found()
    subdir_done()
endif

# Tests are found by name, so that none can be forgotten. After adding one, run `meson setup --reconfigure`.
# A C file with an architecture in its path is built only on that architecture. The exception is the unit test of
# AArch64's instruction table, which needs no library.
other_host = host_machine.cpu_family() == 'x86_64' ? 'aarch64' : 'x86_64'
found = {}
foreach kind, pattern : {'unit': '*_test.c', 'fuzz': '*_fuzz.c', 'probes': '*.c'}
    own = []
    foreach file : run_command('sh', '-c', 'cd "$0" && find . -path "./$1/$2" | sort', meson.current_source_dir(),
                               kind, pattern, check: true).stdout().split()
        own += file.startswith('./unit/arch/aarch64/') or not file.contains(other_host) ? file : []
    endforeach
    found += {kind: own}
endforeach

foreach file : found['unit']
    name = fs.name(fs.parent(file)) + '_' + fs.stem(file)
    test(name, executable(name, file, dependencies: [core, cmocka], include_directories: 'unit'), suite: 'unit',
         timeout: 300)
endforeach

# released_hottest is the first release's example, compiled with that release's header and linked to today's library.
release = 'fixtures/release-0.1.0'
programs = [executable('hottest', '../examples/hottest.c', dependencies: core),
            executable('released_hottest', release / 'hottest.c', include_directories: release, link_with: shared)]

# Without libFuzzer, a fuzz target runs each file that it is given once.
foreach file : found['fuzz']
    programs += executable(fs.stem(file), file, get_option('fuzzers') ? [] : 'fuzz/replay.c', dependencies: core,
                           link_args: get_option('fuzzers') ? '-fsanitize=fuzzer' : [])
endforeach
foreach file : found['probes']
    programs += executable(fs.stem(file), file, dependencies: [core, dependency('capstone')],
                           include_directories: 'probes' / host_machine.cpu_family())
endforeach

# These modules run on any host. The other modules assume that the compilers make x86-64 programs.
for_any_host = ['aarch64', 'advice', 'benchmark', 'check', 'compare', 'damaged_dwarf', 'demangle', 'formats', 'library',
                'merge', 'options', 'overlap', 'promises', 'record_harm', 'recordings', 'report', 'runner', 'shapes',
                'shortcuts', 'show', 'spe', 'stability', 'structure', 'threads']

# A module runs once for each suite in which it has tests. The live suite depends on scheduling, so it runs serially.
modules = run_command(python, '-B', files('cli/suites.py'), meson.current_source_dir() / 'cli', check: false)
assert(modules.returncode() == 0, modules.stderr())
foreach entry : modules.stdout().split()
    module = entry.split(':')[0]
    suite = entry.split(':')[1]
    if host_machine.cpu_family() != 'x86_64' and module.substring(5) not in for_any_host
        test(module, python, args: ['-c', 'print("1..0 # SKIP needs an x86-64 host")'], protocol: 'tap', suite: suite)
        continue
    endif
    test(module, python, args: ['-B', files('cli/run.py'), '--suite', suite, module],
         depends: [profgen, shared] + programs + man_pages, env: {'PROFGEN_BUILD': meson.project_build_root()},
         protocol: 'tap', suite: suite, is_parallel: suite != 'live', priority: suite == 'live' ? -1 : 0, timeout: 900)
endforeach
