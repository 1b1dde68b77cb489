sources += files('align.c', 'anchors.c', 'build_shapes.c', 'inlined_names.c', 'match.c', 'name_keys.c',
                 'pairing.c', 'profile_shapes.c', 'refresh.c', 'rewrite.c', 'shapes.c', 'target.c')
