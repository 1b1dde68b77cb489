sources += files('block_counts.c', 'ext_tsp.c', 'function_groups.c', 'function_order.c', 'propeller.c')
