sources += files(
    'arch.c',
    'disassembler.c',
    'x86_64/decode.c',
    'x86_64/table.c',
)
