#include "convert/losses.h"

/* A loss is large when it exceeds this percentage of the binary's own weight. Reasons that are not listed are no loss:
 * the weight is another binary's, or the user asked to leave it out. Impossible ranges are judged with the
 * recording. */
static const struct {
    enum pg_drop_reason reason;
    enum pg_hint hint;
    double percent;
    const char *remedy;
} large_losses[] = {
    /* Programs with short functions lose a third of their samples here, evenly and by design. */
    {PG_DROP_ENTRY_OR_EXIT, PG_HINT_NONE, 50, "a recording without call stacks keeps them, and gives a flat profile"},
    {PG_DROP_NO_CALL_STACK, PG_HINT_IGNORE_STACKS, 25, "record every sample with its call stack"},
    {PG_DROP_STACK_LOST, PG_HINT_IGNORE_STACKS, 25, "build the libraries that call back into it with frame pointers"},
    {PG_DROP_NO_DEBUG_INFO, PG_HINT_NONE, 25,
     "the compiler gets no counts for that code; build every object of it with -g"},
    {PG_DROP_NO_PROBES, PG_HINT_BY_LINES, 25, "build every object of it with -fpseudo-probe-for-profiling"},
    {PG_DROP_NO_BLOCK_MAP, PG_HINT_NONE, 25, "build every object of it with -fbasic-block-address-map"},
    {PG_DROP_PREINLINER, PG_HINT_NO_PREINLINER, 25, "it discards contexts where functions call each other recursively"},
    {PG_DROP_AMBIGUOUS_NAME, PG_HINT_NONE, 25,
     "record a workload that runs for longer than the program takes to start"},
};

/* What the ledger read, less the weight that was never this binary's. */
static double own_weight(const struct pg_ledger *ledger)
{
    const uint64_t *dropped = ledger->dropped;
    return (double)ledger->read - (double)dropped[PG_DROP_SAMPLE_OUTSIDE_BINARY] -
           (double)dropped[PG_DROP_NO_BRANCHES] - (double)dropped[PG_DROP_OTHER_PROCESS] -
           (double)dropped[PG_DROP_OTHER_EVENT] - (double)dropped[PG_DROP_RANGE_OUTSIDE_BINARY];
}

static const char *const units[] = {"samples", "sampled ranges", "counts"};

void pg_warn_of_losses(const struct pg_ledgers *ledgers, const char *binary, pg_warnings *warnings)
{
    const struct pg_ledger *by_unit[] = {&ledgers->samples, &ledgers->ranges, &ledgers->counts};
    for (size_t i = 0; i < PG_LENGTH(large_losses); i++) {
        const struct pg_drop_description *description = &pg_drop_descriptions[large_losses[i].reason];
        const struct pg_ledger *ledger = by_unit[description->unit];
        double whole = own_weight(ledger), lost = (double)ledger->dropped[large_losses[i].reason];
        if (whole > 0 && 100 * lost > large_losses[i].percent * whole)
            pg_warn_hinted(warnings, large_losses[i].hint, "%.0f%% of the %s of %s are dropped: those %s\n%s",
                           100 * lost / whole, units[description->unit], binary, description->words,
                           large_losses[i].remedy);
    }
}

void pg_warn_of_namesakes(struct pg_namesake_loss loss, pg_warnings *warnings)
{
    /* Every program has a main of its own, which is seldom hot. */
    const double large_percent = 5;
    const struct pg_drop_description *description = &pg_drop_descriptions[loss.reason];
    double whole = own_weight(loss.ledger), lost = (double)loss.ledger->dropped[loss.reason];
    if (whole <= 0 || 100 * lost <= large_percent * whole)
        return;
    pg_warn_hinted(
        warnings, loss.is_combined ? PG_HINT_PROFILE_EACH : PG_HINT_NONE,
        "%.0f%% of the %s of %s are dropped: those %s, such as %.*s\n%s", 100 * lost / whole, units[description->unit],
        loss.binary, description->words, PG_STR_ARGS(loss.hottest),
        loss.is_for_gcc
            ? "rename one of the two; gcc 16 also tells them apart if their source files have different names"
            : "rename one of the two or, if they are static, build with -funique-internal-linkage-names");
}
