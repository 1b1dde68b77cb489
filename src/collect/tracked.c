#include "collect/tracked.h"

#include "binary/probes/probes.h"

void pg_tracked_list_init(struct pg_tracked_list *list, unsigned threads)
{
    *list = (struct pg_tracked_list){.threads = threads};
    list->items = (struct pg_tracked **)pg_realloc(NULL, PG_MAX_TRACKED, sizeof *list->items);
}

static void destroy(struct pg_tracked *tracked, size_t slots)
{
    for (size_t i = 0; tracked->by_thread && i < slots; i++) {
        pg_unwinder_destroy(tracked->by_thread[i].unwinder);
        pg_target_sums_deinit(&tracked->by_thread[i].loop_excess);
        pg_single_branches_deinit(&tracked->by_thread[i].single_branches);
        pg_address_counts_deinit(&tracked->by_thread[i].addresses);
    }
    free(tracked->vtables.items);
    pg_tally_deinit(&tracked->vtable_loads);
    pg_address_samples_deinit(&tracked->addresses);
    free(tracked->by_thread);
    for (size_t kind = 0; kind < PG_PERIOD_KINDS; kind++) {
        pg_unwinding_destroy(tracked->unwindings[kind]);
        pg_counters_deinit(&tracked->of_single_branches[kind].counters);
    }
    pg_target_sums_deinit(&tracked->loop_excess);
    pg_counters_deinit(&tracked->counters);
    pg_binary_identity_deinit(&tracked->identity);
    if (!tracked->trial_of)
        pg_binary_close(tracked->binary);
    free(tracked->other_build_path);
    free(tracked->other_build_id);
    free(tracked);
}

void pg_tracked_list_deinit(struct pg_tracked_list *list)
{
    while (list->count)
        destroy(list->items[--list->count], pg_tracked_slot_count(list));
    free((void *)list->items);
}

static struct pg_error *check_room(const struct pg_tracked_list *list)
{
    if (list->count < PG_MAX_TRACKED)
        return NULL;
    return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_FEWER_BINARIES, "more than %d binaries, which is the limit",
                           PG_MAX_TRACKED);
}

/* From the moment that the entry is in the list, it has its binary, even if memory then runs out. */
static struct pg_tracked *append(struct pg_tracked_list *list, struct pg_binary **binary, struct pg_tracked *trial_of)
{
    struct pg_tracked *tracked = pg_alloc(1, sizeof *tracked);
    *tracked = (struct pg_tracked){*binary, .trial_of = trial_of};
    list->items[list->count++] = tracked;
    if (!trial_of)
        *binary = NULL;
    tracked->by_thread = pg_alloc(pg_tracked_slot_count(list), sizeof *tracked->by_thread);
    return tracked;
}

struct pg_error *pg_tracked_add(struct pg_tracked_list *list, struct pg_binary **binary, bool is_kernel)
{
    PG_TRY(check_room(list));
    struct pg_tracked *tracked = append(list, binary, NULL);
    tracked->has_probes = pg_probes_file(tracked->binary);
    pg_binary_identity_init(&tracked->identity, tracked->binary, is_kernel);
    if (tracked->identity.runs_in_kernel)
        pg_ftrace_find_calls(tracked->binary);
    return NULL;
}

struct pg_error *pg_tracked_add_trial(struct pg_tracked_list *list, struct pg_tracked *own, enum pg_match match)
{
    PG_TRY(check_room(list));
    struct pg_tracked *trial = append(list, &own->binary, own);
    trial->trial_match = match;
    trial->has_probes = own->has_probes;
    return NULL;
}

struct pg_error *pg_tracked_list_prepare_for_prefixes(struct pg_tracked_list *list, bool prefix_is_given)
{
    struct pg_tracked *program = NULL;
    size_t programs = 0;
    for (size_t i = 0; i < list->given_count; i++) {
        if (!prefix_is_given && !pg_is_library(list->items[i]->binary)) {
            program = list->items[i];
            programs++;
        }
    }
    bool is_in_doubt = list->given_count == 1 ? !programs : programs == 1 && program->binary->elf->kind != PG_ELF_FIXED;
    if (!is_in_doubt || list->count > list->given_count)
        return NULL;
    PG_TRY(pg_tracked_add_trial(list, program ?: list->items[0], PG_MATCH_NONE));
    list->without_prefix = pg_vec_last(list);
    return NULL;
}

static void count_single_branches(struct pg_tracked *tracked, size_t slot, struct pg_single_branch_forms forms,
                                  bool for_layout)
{
    struct pg_thread_counts *own = &tracked->by_thread[slot];
    struct pg_counters *counters = &tracked->of_single_branches[slot % PG_PERIOD_KINDS].counters;
    const pg_added_counters *branches = &counters->branches.added;
    size_t known = branches->count;
    pg_single_branches_count(&own->single_branches, &tracked->binary->code, forms, for_layout, counters,
                             &tracked->of_single_branches[slot % PG_PERIOD_KINDS].walk);
    pg_single_branches_deinit(&own->single_branches);
    pg_count_add(&tracked->stats.used, own->single_samples);
    own->single_samples = 0;

    /* For stability, a sample whose branch counts twice is like a loop of two turns. */
    for (size_t i = known; i < branches->count && pg_single_branch_weight(forms) == 2; i++)
        pg_target_sums_add(&own->loop_excess, branches->items[i].counter.to, branches->items[i].counter.count);
}

void pg_tracked_list_count_single_branches(struct pg_tracked_list *list, struct pg_single_branch_forms forms,
                                           bool for_layout)
{
    for (size_t i = 0; i < list->count; i++)
        for (size_t slot = 0; slot < pg_tracked_slot_count(list); slot++)
            count_single_branches(list->items[i], slot, forms, for_layout);
}
