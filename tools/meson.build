tool_sources = files('main.c', 'messages.c', 'options.c')
commands = ''
foreach name : ['convert', 'record', 'check', 'merge', 'show', 'overlap', 'report', 'memprof']
    if fs.exists(name + '.c')
        tool_sources += files(name + '.c')
        commands += 'X(@0@)'.format(name)
    endif
    if fs.exists(name / 'meson.build')
        subdir(name)
    endif
endforeach

profgen = executable('profgen', tool_sources, c_args: '-DCOMMANDS=' + commands, dependencies: core, install: true)
