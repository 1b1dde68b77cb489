project('profgen', 'c', version: '0.2.0', license: 'MIT', meson_version: '>=1.0.0',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release', 'debug=true', 'optimization=2'])

assert(host_machine.cpu_family() in ['x86_64', 'aarch64'] and host_machine.system() == 'linux',
       'profgen needs Linux on x86-64 or AArch64')
cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DZLIB_CONST', '-DPG_VERSION="@0@"'.format(meson.project_version()),
                      '-Wshadow', '-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes', '-fno-math-errno',
                      language: 'c')

# Running out of memory unwinds the stack, and with this flag that runs the cleanups of local variables.
add_project_arguments('-fexceptions', language: 'c')
if get_option('tests').enabled()
    add_project_arguments('-DPG_ASSERTIONS', language: 'c')
endif
if get_option('fuzzers')
    add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
    add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# Each entry has a library's name for pkg-config, its least version, its Debian package, and the headers in use. The
# least versions are those of Debian 12, which are the oldest that are tested.
libraries = [dependency('threads'), dependency('dl'), cc.find_library('m')]
foreach needed : [
    ['libelf', '0.188', 'libelf-dev', ['gelf.h']],
    ['libdw', '0.188', 'libdw-dev', ['dwarf.h', 'elfutils/libdw.h', 'elfutils/libdwfl.h']],
    ['libmd', '1.0.4', 'libmd-dev', ['md5.h']],
    ['zlib', '1.2.13', 'zlib1g-dev', ['zlib.h']],
    ['libzstd', '1.5.4', 'libzstd-dev', ['zstd.h', 'zstd_errors.h']],
    ['capstone', '4.0.2', 'libcapstone-dev', ['capstone/capstone.h']],
]
    advice = 'profgen needs @0@ @1@ or later, with its headers (Debian: @2@)'.format(needed[0], needed[1], needed[2])
    dep = dependency(needed[0], version: '>=' + needed[1], required: false)
    assert(dep.found(), advice)
    foreach header : needed[3]
        assert(cc.has_header(header, dependencies: dep), header + ' is missing: ' + advice)
    endforeach

    # capstone is loaded only for a listing.
    libraries += needed[0] == 'capstone' ? dep.partial_dependency(compile_args: true, includes: true) : dep
endforeach

# libdeflate is optional, and decompresses debug information faster than zlib.
libdeflate = dependency('libdeflate', version: '>=1.14', required: false)
if libdeflate.found() and cc.has_header('libdeflate.h', dependencies: libdeflate)
    add_project_arguments('-DPG_HAVE_LIBDEFLATE', language: 'c')
    libraries += libdeflate
endif

demangle_header = cc.has_header('libiberty/demangle.h') ? 'libiberty/demangle.h' : 'demangle.h'

# pkg-config does not know these libraries. Each is recognised by a name that its least version declares.
declarations = [
    ['fts.h', 'fts_open', 'glibc 2.35 or later', 'libc6-dev'],
    ['linux/perf_event.h', 'PERF_RECORD_MISC_MMAP_BUILD_ID', 'the headers of Linux 5.12 or later', 'linux-libc-dev'],
    [demangle_header, 'rust_demangle_callback', 'libiberty from GCC 10 or later', 'libiberty-dev'],
    ['elfutils/debuginfod.h', 'DEBUGINFOD_SONAME', 'the headers of libdebuginfod 0.188 or later', 'libdebuginfod-dev'],
    ['perfmon/pfmlib_perf_event.h', 'pfm_get_os_event_encoding', 'the headers of libpfm 4.1 or later', 'libpfm4-dev'],
]
if host_machine.cpu_family() == 'x86_64'
    declarations += [['Zydis/Zydis.h', 'ZydisDecoderDecodeFull', 'Zydis 4.0 or later', 'libzydis-dev']]
endif
foreach needed : declarations
    assert(cc.has_header_symbol(needed[0], needed[1], args: '-D_GNU_SOURCE'),
           '@0@ is missing or too old: profgen needs @1@ (Debian: @2@)'.format(needed[0], needed[2], needed[3]))
endforeach

embed = find_program('scripts/embed')
sources = []
foreach directory : ['base', 'os', 'arch', 'perf', 'binary', 'counters', 'unwind', 'collect', 'profile', 'profgen',
                     'writer', 'reader', 'store', 'convert', 'record', 'watch', 'rare', 'refresh', 'check', 'memprof', 'report',
                     'optimize', 'library']
    subdir('src' / directory)
endforeach

# The command links the library statically, so that it runs from any prefix. The shared one exports only profgen.h.
includes = include_directories('src', 'include')
static = static_library('profgen', sources, include_directories: includes, dependencies: libraries,
                        gnu_symbol_visibility: 'hidden')
core = declare_dependency(link_with: static, include_directories: includes, dependencies: libraries)
exports = 'src/library/libprofgen.map'
shared = shared_library('profgen', objects: static.extract_objects(public_sources), link_with: static,
                        link_args: '-Wl,--version-script=' + meson.current_source_dir() / exports,
                        link_depends: exports, version: meson.project_version(), soversion: 0, install: true)
install_headers('include/profgen.h')
import('pkgconfig').generate(name: 'libprofgen', description: 'Sample profiles from Linux perf recordings',
                             libraries: ['-L${libdir}', '-lprofgen'])

subdir('tools')
subdir('packaging')
subdir('tests')
