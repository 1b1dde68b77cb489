project('profgen', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0.0',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release', 'debug=true', 'optimization=2'])

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', '-DPG_VERSION="@0@"'.format(meson.project_version()), '-Wshadow',
                      '-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes', '-fno-math-errno', language: 'c')
if get_option('fuzzers')
    add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
    add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

libdw = dependency('libdw')
libdeflate = dependency('libdeflate', required: false)
if libdeflate.found()
    add_project_arguments('-DPG_HAVE_LIBDEFLATE', language: 'c')
endif
libraries = [dependency('threads'), dependency('libelf'), libdw, dependency('libmd'), dependency('zlib'),
             dependency('libzstd'), libdeflate, cc.find_library('m'), dependency('dl'), dependency('capstone')]

sources = []
foreach folder : ['base', 'perf', 'binary', 'unwind', 'profile', 'profgen', 'writer', 'reader', 'record', 'check', 'memprof',
                  'report']
    if fs.exists('src' / folder / 'meson.build')
        subdir('src' / folder)
    endif
endforeach

core_library = static_library('core', sources, include_directories: 'src', dependencies: libraries,
                              gnu_symbol_visibility: 'hidden')
core = declare_dependency(link_with: core_library, include_directories: 'src', dependencies: libraries)

subdir('tools')
subdir('tests')
