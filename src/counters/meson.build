sources += files(
    'copy.c',
    'counters.c',
    'frames.c',
    'ledger.c',
    'text_reader.c',
    'text_writer.c',
)
