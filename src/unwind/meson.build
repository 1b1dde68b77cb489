sources += files(
    'automaton.c',
    'exceptions.c',
    'placement.c',
    'rules.c',
    'single_branches.c',
    'stacks.c',
    'transition_sums.c',
    'transitions.c',
    'unwinder.c',
)
sources += files(host_machine.cpu_family() == 'x86_64' ? 'window_x86_64.c' : 'window_portable.c')
