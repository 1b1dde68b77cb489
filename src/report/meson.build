sources += files(
    'add_profile.c',
    'listing.c',
    'locate.c',
    'page.c',
    'place_offsets.c',
    'place_probes.c',
    'read_code.c',
    'report.c',
    'source_file.c',
)

foreach name, parts : {
    'markup': ['page/page.html'],
    'style': ['page/page.css'],
    'script': [
        'page/model.js',
        'page/names.js',
        'page/address.js',
        'page/colours.js',
        'page/flame.js',
        'page/table.js',
        'page/listing.js',
        'page/main.js',
    ],
}
    sources += custom_target('page_' + name, input: parts, output: 'page_' + name + '.c', capture: true,
                             command: [embed, 'pg_page_' + name, '@INPUT@'])
endforeach
