sources += files(
    'blocks.c',
    'decode.c',
    'dependencies.c',
    'emulator.c',
    'machine.c',
    'native.c',
    'native_form.c',
)
libraries += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
