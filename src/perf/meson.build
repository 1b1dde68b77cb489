sources += files(
    'data/catalog.c',
    'data/decode.c',
    'data/header.c',
    'data/reader.c',
    'data/spool.c',
    'data/stream.c',
    'event_choice.c',
    'pipeline.c',
    'recording.c',
    'script/events.c',
    'script/fields.c',
    'script/lines.c',
    'script/reader.c',
    'spaces/address_map.c',
    'spaces/images.c',
    'spaces/spaces.c',
)
sources += files(host_machine.cpu_family() == 'x86_64' ? 'script/vector_x86_64.c' : 'script/vector_portable.c')
