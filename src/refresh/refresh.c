#include "refresh/refresh.h"

#include "base/sort.h"
#include "refresh/anchors.h"
#include "refresh/rewrite.h"
#include "writer/writer.h"

static void weigh_changes(const struct pg_profile_match *match, const struct pg_node *node,
                          struct pg_refreshed_function *functions)
{
    PG_EACH (child, &node->children) {
        const struct pg_node *callee = child->node;
        struct pg_refreshed_function *function = &functions[callee->name];
        for (size_t i = 0; match->functions[callee->name].is_changed && i < callee->lines.count; i++) {
            struct pg_line line = callee->lines.items[i];
            pg_location location;
            if (!pg_match_location(match, callee, line.location, 0, &location))
                pg_count_add(&function->dropped, line.count);
            else if (location != line.location)
                pg_count_add(&function->moved, line.count);
        }
        weigh_changes(match, callee, functions);
    }
}

static bool is_hotter(const struct pg_refreshed_function *a, const struct pg_refreshed_function *b, const void *names)
{
    return a->weight != b->weight ? a->weight > b->weight : pg_names_compare(names, a->old_name, b->old_name) < 0;
}

PG_DEFINE_SORT(sort_functions, struct pg_refreshed_function, is_hotter)

static bool needs_rewriting(const struct pg_profile_match *match, uint32_t name)
{
    return match->profiled.all.items[name].is_present &&
           (pg_match_pair(match, name).fate != PG_FATE_SAME_NAME || match->functions[name].is_changed);
}

void pg_refresh_report_init(struct pg_refresh_report *report, const struct pg_profile_match *match)
{
    const struct pg_names *names = &match->profile->names;
    PG_AUTO_FREE struct pg_refreshed_function *functions = pg_alloc(names->all.count + 1, sizeof *functions);
    for (uint32_t name = 1; name < names->all.count; name++)
        report->is_changed |= needs_rewriting(match, name);
    if (report->is_changed)
        weigh_changes(match, &match->profile->root, functions);

    for (uint32_t name = 1; name < names->all.count; name++) {
        struct pg_pair pair = pg_match_pair(match, name);
        struct pg_refreshed_function *function = &functions[name];
        function->weight = match->profiled.all.items[name].weight;
        if (!function->weight)
            continue;
        report->fates[pair.fate].functions++;
        pg_count_add(&report->fates[pair.fate].weight, function->weight);
        pg_count_add(&report->weight, function->weight);
        pg_count_add(&report->kept, pair.partner ? function->weight - function->dropped : 0);
        pg_count_add(&report->moved, function->moved);
        pg_count_add(&report->dropped, function->dropped);
        if (!needs_rewriting(match, name))
            continue;
        function->fate = pair.fate;
        function->by_callers = pair.by_callers;
        function->old_name = pg_names_intern(&report->names, pg_names_text(names, name));
        if (pair.partner)
            function->new_name = pg_names_intern(&report->names, pg_names_text(&match->built.names, pair.partner));
        pg_vec_push(&report->functions, *function);
    }
    sort_functions(report->functions.items, report->functions.count, &report->names);
}

void pg_refresh_report_deinit(struct pg_refresh_report *report)
{
    free(report->functions.items);
    pg_names_deinit(&report->names);
    pg_warnings_deinit(&report->warnings);
}

struct pg_error *pg_refresh(struct pg_profile *profile, const pg_target_build *target, unsigned threads,
                            struct pg_refresh_report *ret)
{
    PG_CLEANUP(pg_match_deinit) struct pg_profile_match match = {0};
    PG_TRY(pg_match_init(&match, profile, target, threads));
    pg_refresh_report_init(ret, &match);
    for (size_t i = 0; i < target->count; i++)
        if (match.built.traits.items[i].lacks_probes && !pg_has_cold_calls(&match.profiled))
            pg_warn(&ret->warnings,
                    "%s has functions without pseudo-probes, so clang must match their changed probes by itself\n"
                    "first give the profile its cold calls with profgen refresh --add-cold-calls on the sampled build, "
                    "or refresh it onto a build that keeps its probes",
                    target->items[i]->elf->path);
    if (!ret->is_changed)
        return NULL;
    PG_AUTO_PROFILE struct pg_profile refreshed = {0};
    pg_rewrite_profile(&refreshed, &match);
    pg_profile_swap(profile, &refreshed);
    return NULL;
}

struct pg_error *pg_write_options_like(const struct pg_profile_file *file, struct pg_write_options *ret)
{
    *ret = (struct pg_write_options){0};
    PG_EACH (section, &file->sections) {
        ret->compress |= (section->common_flags & PG_SECTION_COMPRESSED) != 0;
        ret->md5 |= section->type == PG_SECTION_NAMES && section->flags & PG_NAMES_MD5;
    }
    return pg_format_parse(file->format, &ret->format);
}
