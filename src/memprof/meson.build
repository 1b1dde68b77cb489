sources += files(
    'container.c',
    'fields.c',
    'heap.c',
    'indexed_reader.c',
    'indexed_writer.c',
    'load.c',
    'order.c',
    'raw.c',
    'show.c',
    'symbolizer.c',
    'top.c',
)
