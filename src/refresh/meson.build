sources += files('align.c', 'anchors.c', 'build_shapes.c', 'built_program.c', 'inlined_names.c', 'line_shapes.c',
                 'match.c', 'name_keys.c', 'pairing.c', 'probe_shapes.c', 'profile_shapes.c', 'refresh.c', 'rewrite.c',
                 'shape_reader.c', 'shapes.c', 'target.c')
