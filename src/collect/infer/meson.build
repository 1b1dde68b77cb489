sources += files('balance.c', 'flow_graph.c', 'infer.c')
