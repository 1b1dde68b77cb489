sources += files(
    'bursts.c',
    'code_map.c',
    'family.c',
    'memory_copy.c',
    'permission.c',
    'seize.c',
    'software.c',
    'stack_walk.c',
)
subdir(host_machine.cpu_family())
