sources += files(
    'arena.c',
    'buffer.c',
    'cpus.c',
    'decompress.c',
    'demangle.c',
    'error.c',
    'expander.c',
    'groups.c',
    'heap_tuning.c',
    'inflate/codes.c',
    'inflate/pieces.c',
    'inflate/writer.c',
    'json.c',
    'location.c',
    'memory.c',
    'names.c',
    'once.c',
    'phases.c',
    'quote.c',
    'shared_cache.c',
    'short_name.c',
    'sort.c',
    'str.c',
    'str_set.c',
    'table.c',
    'thread_pool.c',
    'threads.c',
    'trie.c',
)
sources += files(host_machine.cpu_family() == 'x86_64' ? 'inflate/steps_x86_64.c' : 'inflate/steps_portable.c')

# Only the demanglers are taken from this archive. debian/copyright has their licence. Debian keeps the header in a
# directory of its own, and some other distributions do not.
libraries += cc.find_library('iberty', has_headers: demangle_header)
