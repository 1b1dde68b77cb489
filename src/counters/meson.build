sources += files(
    'copy.c',
    'counters.c',
    'frames.c',
    'ledger.c',
    'merge.c',
    'text_reader.c',
    'text_writer.c',
)
