#include "profgen/count/vtable_loads.h"

static struct pg_node *node_of(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                               const struct pg_inline_frame *frame)
{
    struct pg_node *caller = frame->caller ? node_of(profile, symbolizer, frame->caller) : &profile->root;
    struct pg_node *node =
        pg_node_child(profile, caller, pg_stored_location(frame->site, symbolizer->whole_discriminators), frame->name);
    node->has_samples = true;
    return node;
}

uint64_t pg_count_vtable_loads(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                               const struct pg_counters *counters)
{
    struct pg_source_cursor cursor = {&symbolizer->sources, NULL};
    uint64_t placed = 0;
    PG_EACH (load, &counters->vtable_loads.all) {
        struct pg_place place = pg_source_at(&cursor, load->key.from).place;
        if (!place.frame)
            continue;
        struct pg_vtable_count count = {pg_stored_location(place.location, symbolizer->whole_discriminators),
                                        load->count,
                                        pg_names_intern(&profile->names, counters->vtables->items[load->key.to].name)};
        pg_vtable_counts_add(&profile->vtables, node_of(profile, symbolizer, place.frame), count);
        pg_count_add(&placed, load->count);
    }
    if (placed)
        pg_profile_sort_top(profile);
    return placed;
}
