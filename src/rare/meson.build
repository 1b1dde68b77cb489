sources += files('entrances.c', 'exchange.c', 'flow.c', 'plan.c', 'rare.c', 'thin.c', 'unwinders.c',
                 host_machine.cpu_family() / 'host.c')

# The constructor runs in other programs, so it is built like the agent. profgen carries the bytes of its object file.
if host_machine.cpu_family() == 'x86_64'
    constructor = static_library('rare_inside', 'x86_64/inside.c', c_args: agent_arguments + '-fcf-protection=full',
                                 override_options: agent_options, include_directories: agent_includes, pic: true)
    object = custom_target('rare_inside_object', input: constructor, output: 'inside.o',
                           command: cc.cmd_array() + ['-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'])
    sources += custom_target('pg_rare_inside', input: object, output: 'pg_rare_inside.c', capture: true,
                             command: [embed, 'pg_rare_inside', '@INPUT@'])
endif
