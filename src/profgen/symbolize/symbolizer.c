#include "profgen/symbolize/symbolizer.h"

struct pg_error *pg_symbolizer_load_probes(struct pg_symbolizer *symbolizer)
{
    PG_TRY(pg_probes_load(&symbolizer->probes, &symbolizer->functions));
    struct pg_inline_frame *frames = pg_realloc(NULL, symbolizer->probes.owners.count, sizeof *frames);
    symbolizer->probe_frames = frames;
    for (size_t i = 0; i < symbolizer->probes.owners.count; i++) {
        const struct pg_probe_owner *owner = &symbolizer->probes.owners.items[i];
        const struct pg_inline_frame *caller = owner->parent == PG_NO_OWNER ? NULL : &frames[owner->parent];
        frames[i] = (struct pg_inline_frame){.caller = caller,
                                             .site = pg_location_of(owner->site, 0),
                                             .name = owner->name,
                                             .depth = caller ? (uint16_t)(caller->depth + 1) : 0,
                                             .from_probes = true,
                                             .caller_unknown = caller && (!owner->site || !caller->name)};
    }
    return NULL;
}

void pg_symbolizer_deinit(struct pg_symbolizer *symbolizer)
{
    pg_functions_deinit(&symbolizer->functions);
    pg_probes_deinit(&symbolizer->probes);
    free(symbolizer->probe_frames);
    pg_source_index_deinit(&symbolizer->sources);
    pg_table_deinit(&symbolizer->callees);
}
