sources += files(
    'disassembler.c',
    'list.c',
    'x86_64/decode.c',
    'x86_64/table.c',
)
