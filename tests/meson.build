fs = import('fs')
cmocka = dependency('cmocka', required: get_option('tests'))
python = find_program('/usr/bin/python3', 'python3', required: get_option('tests'))
if not cmocka.found() or not python.found()
    subdir_done()
endif

# Tests are found by name, so that none can be forgotten. After adding one, run `meson setup --reconfigure`.
# One with an architecture's name needs that host, or for x86-64 its decoder Zydis. AArch64's table needs neither.
other_host = host_machine.cpu_family() == 'x86_64' ? 'aarch64' : 'x86_64'
found = {}
foreach kind, pattern : {'unit': '*_test.c', 'fuzz': '*_fuzz.c', 'probes': '*.c', 'cli': 'test_*.py'}
    own = []
    foreach file : run_command('sh', '-c', 'cd "$0" && find . -path "./$1/$2" | sort', meson.current_source_dir(),
                               kind, pattern, check: true).stdout().split()
        own += kind == 'cli' or file.startswith('./unit/arch/aarch64/') or not file.contains(other_host) ? file : []
    endforeach
    found += {kind: own}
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
    programs += executable(fs.stem(file), file, dependencies: core,
                           include_directories: 'probes' / host_machine.cpu_family())
endforeach

# The other modules take for granted that the compilers make x86-64 programs.
for_any_host = ['aarch64', 'advice', 'benchmark', 'check', 'compare', 'damaged_dwarf', 'demangle', 'formats', 'library',
                'merge', 'options', 'overlap', 'promises', 'record_harm', 'recordings', 'report', 'runner', 'shapes',
                'shortcuts', 'show', 'spe', 'stability', 'structure', 'threads']
foreach file : found['cli']
    if host_machine.cpu_family() != 'x86_64' and fs.stem(file).substring(5) not in for_any_host
        test(fs.stem(file), python, args: ['-c', 'print("1..0 # SKIP needs an x86-64 host")'], protocol: 'tap', suite: 'cli')
        continue
    endif
    test(fs.stem(file), python, args: ['-B', files('cli/run.py'), fs.stem(file)],
         depends: [profgen, shared] + programs + man_pages,
         env: {'PROFGEN_BUILD': meson.project_build_root()}, protocol: 'tap', suite: file.contains('install') ? 'package' : 'cli',
         timeout: 900)
endforeach
