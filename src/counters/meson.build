sources += files(
    'counters.c',
    'frames.c',
    'ledger.c',
)
