sources += files(
    'aarch64/decode.c',
    'aarch64/table.c',
    'aarch64/thunk.c',
    'disassembler.c',
    'list.c',
    'x86_64/decode.c',
    'x86_64/known_forms.c',
    'x86_64/table.c',
)
