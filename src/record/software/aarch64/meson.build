sources += files(
    'control.c',
    'dependencies.c',
    'emulator.c',
    'integer.c',
    'machine.c',
    'native.c',
    'scalable.c',
    'transfer.c',
    'vector.c',
    'vector_operands.c',
    'vector_transfer.c',
)
