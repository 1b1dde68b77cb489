sources += files(
    'pipeline.c',
    'recording.c',
    'script.c',
    'script_events.c',
    'script_fields.c',
    'script_lines.c',
    'script_vector.c',
    'spaces.c',
    'spaces_images.c',
    'spans.c',
)
