sources += files(
    'event.c',
    'hardware.c',
    'pfm.c',
)
