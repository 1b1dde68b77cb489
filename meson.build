project('profgen', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0.0',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release', 'debug=true', 'optimization=2'])

assert(host_machine.cpu_family() in ['x86_64', 'aarch64'] and host_machine.system() == 'linux',
       'profgen needs Linux on x86-64 or AArch64')
cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DPG_VERSION="@0@"'.format(meson.project_version()), '-Wshadow',
                      '-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes', '-fno-math-errno', language: 'c')

# Running out of memory unwinds the stack, and with this flag that runs the cleanups of local variables.
add_project_arguments('-fexceptions', language: 'c')
if get_option('tests').enabled()
    add_project_arguments('-DPG_ASSERTIONS', language: 'c')
endif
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

embed = find_program('scripts/embed')
sources = []
foreach folder : ['base', 'os', 'arch', 'perf', 'binary', 'counters', 'unwind', 'collect', 'profile', 'profgen', 'writer',
                  'reader', 'convert', 'record', 'check', 'memprof', 'report', 'optimize', 'library']
    subdir('src' / folder)
endforeach

# The command links the library statically, so that it runs from any prefix. The shared one exports only profgen.h.
includes = include_directories('src', 'include')
static = static_library('profgen', sources, include_directories: includes, dependencies: libraries,
                        gnu_symbol_visibility: 'hidden')
core = declare_dependency(link_with: static, include_directories: includes, dependencies: libraries)
exports = 'src/library/libprofgen.map'
shared = shared_library('profgen', objects: static.extract_objects(public_sources), link_with: static,
                        link_args: '-Wl,--version-script=' + meson.current_source_dir() / exports,
                        link_depends: exports, version: meson.project_version(), install: true)
install_headers('include/profgen.h')
import('pkgconfig').generate(name: 'libprofgen', description: 'Sample profiles from Linux perf recordings',
                             libraries: ['-L${libdir}', '-lprofgen'])

subdir('tools')
subdir('packaging')
subdir('tests')
