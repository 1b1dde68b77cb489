sources += files(
    'arena.c',
    'buffer.c',
    'decompress.c',
    'demangle.c',
    'error.c',
    'input.c',
    'location.c',
    'mapped_file.c',
    'memory.c',
    'names.c',
    'output.c',
    'quote.c',
    'sort.c',
    'str.c',
    'table.c',
    'threads.c',
)

# Only the demangler, which is C, is taken from this archive. It comes with g++ and with clang.
libraries += cc.find_library('supc++')
