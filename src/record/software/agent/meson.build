shared_with_agent = files('filter.c', 'target.c', host_machine.cpu_family() / 'call_sites.c',
                          host_machine.cpu_family() / 'host.c')
sources += files('absences.c', 'agent.c', 'files.c', 'servers.c') + shared_with_agent

# The agent runs in other programs, so it has no sanitizer, and must not need what only some C libraries have. It is
# always optimised, so that its wrappers end in tail calls. profgen carries the bytes of both forms.
agent_sources = shared_with_agent + files('inside/exec.c', 'inside/handlers.c', 'inside/jiffies.c',
                                          'inside/loaded_code.c', 'inside/next.c', 'inside/process.c',
                                          'inside/sandbox.c', 'inside/startup.c', 'inside/threads.c', 'inside/tick.c')
agent_sources += host_machine.cpu_family() == 'x86_64' ? files('../../../arch/x86_64/decode.c') : []
agent_arguments = ['-O2', '-g0', '-fno-sanitize=all', '-fno-exceptions', '-fasynchronous-unwind-tables', '-fno-lto',
                   '-ffreestanding', '-fno-stack-protector', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS']
agent_arguments += host_machine.cpu_family() == 'aarch64' ? ['-mno-outline-atomics'] : []
agent_options = ['b_sanitize=none', 'b_lto=false', 'b_coverage=false']
agent_includes = include_directories('../../..', '../../../../include')
preloaded = shared_module('agent', agent_sources, c_args: agent_arguments, override_options: agent_options,
                          include_directories: agent_includes, gnu_symbol_visibility: 'hidden',
                          dependencies: [dependency('threads'), dependency('dl')],
                          link_args: ['-fno-sanitize=all', '-Wl,-z,now,-z,initfirst'])
linked_parts = static_library('linked_agent', agent_sources, c_args: agent_arguments + '-DPG_AGENT_LINKED',
                              override_options: agent_options, include_directories: agent_includes,
                              gnu_symbol_visibility: 'hidden', pic: true)
linked = custom_target('linked_agent_object', input: linked_parts, output: 'agent.o',
                       command: cc.cmd_array() + ['-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'])
foreach name, target : {'pg_agent_preloaded': preloaded, 'pg_agent_linked': linked}
    sources += custom_target(name, input: target, output: name + '.c', capture: true, command: [embed, name, '@INPUT@'])
endforeach
