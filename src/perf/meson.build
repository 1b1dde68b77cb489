sources += files(
    'data/appendix.c',
    'data/catalog.c',
    'data/decode.c',
    'data/files.c',
    'data/header.c',
    'data/reader.c',
    'data/stream.c',
    'data/survey.c',
    'data/writer.c',
    'event_choice.c',
    'pipeline.c',
    'recording.c',
    'scheduler.c',
    'script/bare_numbers.c',
    'script/entries.c',
    'script/events.c',
    'script/fields.c',
    'script/lines.c',
    'script/pending.c',
    'script/reader.c',
    'spaces/address_map.c',
    'spaces/resolve.c',
    'spaces/spaces.c',
    'spaces/view.c',
    'stored_file.c',
    'trace/aarch64/spe.c',
    'trace/owners.c',
    'trace/streams.c',
)
if host_machine.cpu_family() == 'x86_64'
    sources += files('script/x86_64/entries.c', 'script/x86_64/library_entries.c', 'script/x86_64/vector.c')
elif host_machine.cpu_family() == 'aarch64'
    sources += files('script/aarch64/vector.c')
else
    sources += files('script/vector_portable.c')
endif
