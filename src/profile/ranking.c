#include "profile/ranking.h"

#include "base/demangle.h"
#include "base/short_name.h"

PG_DEFINE_SORT_BY(sort_rows, struct pg_ranking_row, a->samples > b->samples)

static void finish(struct pg_ranking *ranking)
{
    PG_EACH (row, &ranking->rows)
        pg_count_add(&ranking->samples, row->samples);
    PG_KEEP_IF(row, &ranking->rows, row->node);
    sort_rows(ranking->rows.items, ranking->rows.count);
}

void pg_rank_functions(const struct pg_outline *outline, struct pg_ranking *ret)
{
    *ret = (struct pg_ranking){0};
    pg_vec_extend(&ret->rows, outline->names.count);
    PG_EACH (function, &outline->functions) {
        const struct pg_node *node = outline->entries.items[function->value].node;
        struct pg_ranking_row *row = &ret->rows.items[outline->ranks.items[node->name]];
        row->node = node;
        pg_count_add(&row->samples, node->total);
        pg_count_add(&row->head, node->head);
    }
    finish(ret);
}

void pg_rank_contexts(const struct pg_outline *outline, struct pg_ranking *ret)
{
    *ret = (struct pg_ranking){0};
    PG_EACH (entry, &outline->entries) {
        uint64_t own = entry->node->total;
        for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);)
            own -= PG_MIN(own, inlinee->node->total);
        if (entry->node->has_samples)
            pg_vec_push(&ret->rows, (struct pg_ranking_row){entry->node, own, entry->node->head});
    }
    finish(ret);
}

static bool holds(struct pg_str text, struct pg_str part)
{
    return text.size && memmem(text.data, text.size, part.data, part.size);
}

bool *pg_select_names(const struct pg_outline *outline, struct pg_str text)
{
    const struct pg_names *names = &outline->profile->names;
    bool *selected = pg_alloc(names->all.count, sizeof *selected);
    uint64_t guid = pg_guid_of(text);
    PG_EACH (entry, &outline->entries) {
        const struct pg_name *name = &names->all.items[entry->node->name];
        if (pg_str_equal(name->text, text) || (name->hashed && name->guid == guid)) {
            selected[entry->node->name] = true;
            return selected;
        }
    }
    PG_AUTO_FREE pg_buffer demangled = {0};
    PG_AUTO_SHORT_NAME struct pg_short_name bare = {0};
    PG_EACH (id, &outline->names) {
        demangled.count = 0;
        pg_demangle(pg_names_text(names, *id), &demangled);
        pg_short_name_make(&bare, pg_buffer_str(&demangled), PG_SHORT_BARE);
        selected[*id] = holds(pg_buffer_str(&bare.text), text) || holds(pg_names_text(names, *id), text) ||
                        holds(pg_buffer_str(&demangled), text);
    }
    return selected;
}
