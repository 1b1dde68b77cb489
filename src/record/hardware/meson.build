sources += files(
    'event.c',
    'hardware.c',
    'pfm.c',
    'ring.c',
    host_machine.cpu_family() / 'host.c',
)
