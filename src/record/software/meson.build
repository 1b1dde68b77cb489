sources += files(
    'bursts.c',
    'code_map.c',
    'cpu_meter.c',
    'faults.c',
    'memory_copy.c',
    'pace.c',
    'permission.c',
    'shortfall.c',
    'software.c',
    'stack_walk.c',
    'ticks/clock_choice.c',
    'ticks/events.c',
    'ticks/switches.c',
    'ticks/ticks.c',
    'workers.c',
)
subdir(host_machine.cpu_family())
