#include "convert/stored.h"

#include "base/phases.h"
#include "binary/main_producer.h"
#include "convert/own_code.h"
#include "profile/merge.h"
#include "profile/summary.h"
#include "refresh/refresh.h"
#include "store/binaries.h"
#include "store/replay.h"
#include "store/tree.h"

/* One stored build on its way into the profile. */
struct build_part {
    struct pg_build_account account;
    struct pg_product product; /* has the refreshed profile, if the build was converted */
    pg_warnings warnings;      /* of converting it, which matter only if it is used */
    uint64_t weight;           /* the sum of the counts of the refreshed profile's lines */
    double factor;             /* for those counts */
    bool shares_functions;
};

struct stored_job {
    const struct pg_collection *collection;
    struct pg_request request; /* for converting one build */
    struct pg_binary *target;
    char *target_name; /* of its build; may be NULL */
    struct pg_binary_finder finder;
    PG_VEC(struct build_part) parts;
    pg_warnings *warnings;
};

static void stored_job_deinit(struct stored_job *job)
{
    PG_EACH (part, &job->parts) {
        free(part->account.cause);
        free(part->account.binary);
        pg_product_deinit(&part->product);
        pg_warnings_deinit(&part->warnings);
    }
    free(job->parts.items);
    free(job->target_name);
    pg_binary_finder_deinit(&job->finder);
}

static bool is_target(const struct stored_job *job, const struct pg_build_sum *sum)
{
    return job->target_name && strcmp(job->target_name, sum->name) == 0;
}

static void counted_deinit(struct pg_tracked *tracked)
{
    pg_counters_deinit(&tracked->counters);
    pg_target_sums_deinit(&tracked->loop_excess);
}

static struct pg_error *make_from_sum(struct pg_product *product, const struct stored_job *job,
                                      const struct pg_build_sum *sum, struct pg_binary *binary, pg_warnings *warnings)
{
    PG_CLEANUP(counted_deinit) struct pg_tracked tracked = {.binary = binary, .stats.used = sum->samples};
    tracked.samples = (struct pg_ledger){.read = sum->samples, .kept = sum->samples};
    PG_TRY(pg_build_sum_replay(sum, binary, job->collection->options.layout, &tracked.counters, &tracked.loop_excess));
    return pg_product_make(product, &job->request, job->collection, &tracked, job->request.threads, warnings);
}

/* A function that only has the same shape as one of the new build is no evidence that the programs are the same. */
static void note_refresh(struct build_part *part, const struct pg_refresh_report *report)
{
    struct pg_build_account *account = &part->account;
    account->functions = account->shared_functions = 0;
    for (enum pg_fate fate = 0; fate < PG_FATE_COUNT; fate++) {
        account->functions += report->fates[fate].functions;
        account->shared_functions += fate < PG_FATE_RENAMED ? report->fates[fate].functions : 0;
    }
    account->kept = report->weight ? (double)report->kept / (double)report->weight : 0;
    part->weight = report->kept;
    part->shares_functions = 2 * account->shared_functions > account->functions;
}

static uint64_t line_weight(const struct pg_node *node)
{
    uint64_t weight = 0;
    PG_EACH (line, &node->lines)
        pg_count_add(&weight, line->count);
    PG_EACH (child, &node->children)
        pg_count_add(&weight, line_weight(child->node));
    return weight;
}

static struct pg_error *convert_build(struct stored_job *job, struct build_part *part)
{
    const struct pg_build_sum *sum = part->account.sum;
    if (is_target(job, sum)) {
        part->account.binary = pg_format("%s", job->target->elf->path);
        part->shares_functions = true;
        PG_TRY(make_from_sum(&part->product, job, sum, job->target, &part->warnings));
        part->account.functions = part->account.shared_functions = part->product.review.functions;
        part->account.kept = 1;
        part->weight = line_weight(&part->product.profile->root);
        return NULL;
    }
    pg_phase("find_binaries");
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
    PG_TRY(pg_stored_binary_open(&job->finder, sum, &binary, &part->warnings));
    part->account.binary = pg_format("%s", binary->elf->path);
    PG_TRY(pg_binary_check_intact(binary, make_from_sum(&part->product, job, sum, binary, &part->warnings)));
    pg_phase("refresh");
    PG_CLEANUP(pg_refresh_report_deinit) struct pg_refresh_report report = {0};
    PG_TRY(pg_refresh(part->product.profile, &(pg_target_build){&job->target, 1, 1}, job->request.threads, &report));
    note_refresh(part, &report);
    return NULL;
}

/* A build that cannot be converted does not hold up the others. */
static struct pg_error *try_build(struct stored_job *job, struct build_part *part)
{
    pg_product_deinit(&part->product);
    pg_warnings_deinit(&part->warnings);
    part->warnings = (pg_warnings){0};
    free(part->account.binary);
    part->account.binary = NULL;
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *error = convert_build(job, part);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return pg_error_no_memory();
    part->account.verdict = PG_BUILD_OF_OTHER_PROGRAM;
    if (error) {
        part->account.verdict = pg_error_is(error, PG_ERROR_NOT_FOUND) ? PG_BUILD_MISSING : PG_BUILD_UNUSABLE;
        part->account.cause = pg_format("%s", pg_error_message(error));
    }
    return NULL;
}

static bool ran_only_as(const struct pg_build_sum *sum, bool (*is_such)(struct pg_str path))
{
    PG_EACH (path, &sum->paths)
        if (!is_such(pg_str_of(*path)))
            return false;
    return true;
}

static bool is_system_library(struct pg_str path)
{
    struct pg_str name = pg_str_base_name(path);
    return pg_is_system_file(path) && (pg_str_find(name, ".so.") || pg_str_eat_suffix(&name, ".so"));
}

static bool ran_where_a_relative_did(const struct stored_job *job, const struct pg_build_sum *sum)
{
    PG_EACH (other, &job->parts)
        PG_EACH (path, &sum->paths)
            if (other->shares_functions && pg_sorted_strings_have(&other->account.sum->paths, *path))
                return true;
    return false;
}

static bool has_the_target_name(const struct stored_job *job, const struct pg_build_sum *sum)
{
    PG_EACH (path, &sum->paths)
        if (pg_str_equal(pg_str_base_name(pg_str_of(*path)), pg_str_base_name(pg_str_of(job->target->elf->path))))
            return true;
    return false;
}

static void judge_builds(struct stored_job *job)
{
    PG_EACH (part, &job->parts) {
        struct pg_build_account *account = &part->account;
        bool is_related = ran_where_a_relative_did(job, account->sum);
        if (account->verdict == PG_BUILD_OF_OTHER_PROGRAM && is_related)
            account->verdict = PG_BUILD_USED;
        else if (account->cause && !is_related && !has_the_target_name(job, account->sum) &&
                 ran_only_as(account->sum, pg_is_system_file))
            account->verdict = PG_BUILD_OF_SYSTEM;
    }
}

/* Lines and probes cannot be added up, and every build has lines. */
static struct pg_error *agree_on_kind(struct stored_job *job)
{
    bool has_lines = false;
    PG_EACH (part, &job->parts)
        has_lines |= part->account.verdict == PG_BUILD_USED && !part->product.profile->kind.probes;
    job->request.generate.dwarf_correlation |= has_lines;
    const struct build_part *newest = NULL;
    PG_EACH (part, &job->parts) {
        if (part->account.verdict == PG_BUILD_USED && has_lines && part->product.profile->kind.probes) {
            PG_TRY(try_build(job, part));
            part->account.verdict = part->account.cause ? part->account.verdict : PG_BUILD_USED;
        }
        if (part->account.verdict != PG_BUILD_USED)
            continue;
        newest = newest ?: part;
        if (part->product.profile->kind.flow_sensitive != newest->product.profile->kind.flow_sensitive) {
            part->account.verdict = PG_BUILD_UNUSABLE;
            part->account.cause = pg_format("only one of it and the newest build has flow-sensitive discriminators");
        }
    }
    return NULL;
}

static void report_builds(struct stored_job *job)
{
    PG_EACH (part, &job->parts) {
        const struct pg_build_account *account = &part->account;
        if (account->verdict == PG_BUILD_OF_OTHER_PROGRAM || account->verdict == PG_BUILD_OF_SYSTEM)
            continue;
        pg_vec_append(job->warnings, part->warnings.items, part->warnings.count);
        part->warnings.count = 0;
        if (account->verdict != PG_BUILD_USED)
            pg_warn_hinted(job->warnings, account->verdict == PG_BUILD_MISSING ? PG_HINT_DEBUG_DIRECTORY : PG_HINT_NONE,
                           "the samples of %s with %s are left out: %s", account->sum->paths.items[0],
                           pg_build_label(account->sum->name).text, account->cause);
    }
}

/* How many events of the reference time one count of the build's profile stands for. */
static double events_per_count(const struct stored_job *job, const struct pg_build_sum *sum, uint64_t reference)
{
    double age_weight = sum->reference ? pg_store_decay(&job->request.query, sum->reference, reference) : 1;
    return (double)pg_periods_mean(pg_build_sum_periods(sum)) * (double)pg_build_sum_divisor(sum) * age_weight;
}

/* The counts of the sum are in samples of the build that gives the most. Sampling errors add up as variances do. */
static struct build_part *weigh_builds(struct stored_job *job, struct pg_stability *ret)
{
    uint64_t reference = 0;
    PG_EACH (part, &job->parts)
        reference = PG_MAX(reference, part->account.verdict == PG_BUILD_USED ? part->account.sum->reference : 0);
    struct build_part *leading = NULL;
    double total = 0, counts = 0, variance = 0;
    PG_EACH (part, &job->parts) {
        if (part->account.verdict != PG_BUILD_USED)
            continue;
        total += part->account.share = (double)part->weight * events_per_count(job, part->account.sum, reference);
        leading = !leading || part->account.share > leading->account.share ? part : leading;
    }
    if (!leading || total <= 0)
        return NULL;
    PG_EACH (part, &job->parts) {
        if (part->account.verdict != PG_BUILD_USED)
            continue;
        double factor = events_per_count(job, part->account.sum, reference) /
                        events_per_count(job, leading->account.sum, reference);
        part->account.share /= total;
        part->factor = factor;
        counts += factor * (double)part->product.review.stability.counts;
        variance += pow(factor * (double)part->product.review.stability.difference, 2);
    }
    *ret = (struct pg_stability){(uint64_t)PG_MIN(counts, 0x1p63), (uint64_t)PG_MIN(round(sqrt(variance)), 0x1p63)};
    return leading;
}

static void add_part(struct pg_product *product, struct pg_merger *merger, struct build_part *part)
{
    const double denominator = 0x1p32;

    /* Scaling leaves each count above 0 at 1 or more, which would be too much for a build that has faded so far. */
    if (part->factor * (double)part->weight < 1)
        return;
    pg_profile_scale(part->product.profile, (uint64_t)PG_MIN(round(part->factor * denominator), 0x1p63),
                     (uint64_t)denominator);
    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    pg_merger_add(merger, part->product.profile, 1, &conflicts);
    pg_count_add(&product->samples.used, part->product.samples.used);
    struct pg_ledgers *to = &product->generated.ledgers, *from = &part->product.generated.ledgers;
    pg_ledger_add(&to->samples, &from->samples);
    pg_ledger_add(&to->ranges, &from->ranges);
    pg_ledger_add(&to->counts, &from->counts);
    product->review.unique_names |= part->product.review.unique_names;
}

static struct pg_error *explain_nothing(const struct stored_job *job, bool is_layout)
{
    enum { MAX_NAMED = 8 };
    PG_AUTO_FREE pg_buffer list = {0};
    size_t named = 0;
    PG_EACH (part, &job->parts)
        if (!ran_only_as(part->account.sum, is_system_library) && named++ < MAX_NAMED)
            pg_buffer_printf(&list, "\n  %s with %s", part->account.sum->paths.items[0],
                             pg_build_label(part->account.sum->name).text);
    return pg_error_new(PG_ERROR_BAD_INPUT, "%s has no %s %s\nits newest builds are:%.*s%s",
                        pg_request_store_name(&job->request),
                        is_layout ? "samples of the very build" : "usable build of the same program as",
                        job->target->elf->path, PG_STR_ARGS(pg_buffer_str(&list)),
                        is_layout ? "\na layout is made of addresses, so name the binary that was sampled" : "");
}

static struct pg_error *add_builds_up(struct stored_job *job, struct pg_product *product)
{
    pg_phase("add_builds");
    struct pg_stability stability;
    struct build_part *leading = weigh_builds(job, &stability);
    if (!leading)
        return explain_nothing(job, false);
    *product = leading->product;
    leading->product = (struct pg_product){0};
    product->binary = job->target->elf->path;
    product->opened = job->target;
    product->review.stability = stability;
    PG_AUTO_MERGER struct pg_merger merger = {0};
    pg_merger_init(&merger, product->profile);
    PG_EACH (part, &job->parts)
        if (part != leading && part->account.verdict == PG_BUILD_USED)
            add_part(product, &merger, part);
    return NULL;
}

static struct pg_error *make_profile(struct stored_job *job, const struct pg_request *request,
                                     struct pg_product *product)
{
    struct pg_generate_options options = pg_request_generate_options(request, request->write.format);
    struct pg_producer producer;
    PG_TRY(pg_generate_check(job->target, &options));
    PG_TRY(pg_binary_main_producer(job->target, request->threads, &producer));
    job->request.keep_profiles = true;
    job->request.generate.trim_cold = false;
    job->request.generate.dwarf_correlation = !pg_uses_probes(job->target, &options);
    if (options.for_gcc && !request->write.gcov_version)
        job->request.write.gcov_version = pg_producer_gcov_version(producer);

    /* A program does not descend from the system's libraries, whose debug information is large. */
    bool is_program = !pg_is_library(job->target);
    PG_EACH (part, &job->parts) {
        if (is_program && !is_target(job, part->account.sum) && ran_only_as(part->account.sum, is_system_library))
            part->account.verdict = PG_BUILD_OF_SYSTEM;
        else
            PG_TRY(try_build(job, part));
    }
    judge_builds(job);
    PG_TRY(agree_on_kind(job));
    report_builds(job);
    PG_TRY(add_builds_up(job, product));
    if (producer.compiler != PG_COMPILER_UNKNOWN)
        product->generated.producer = producer;
    if (options.trim_cold) {
        options.symbol_list = false;
        struct pg_generate_stats trimmed;
        PG_TRY(pg_refine_profile(job->target, &options, product->profile, &trimmed));
        product->generated.ledgers.counts = trimmed.ledgers.counts;
    }
    product->review.functions = pg_profile_function_count(product->profile, request->threads);
    return request->keep_profiles || request->combine ? NULL : pg_product_encode(product, request, request->threads);
}

static struct pg_error *make_layout(struct stored_job *job, struct pg_product *product)
{
    PG_EACH (part, &job->parts) {
        if (!is_target(job, part->account.sum))
            continue;
        part->account.verdict = PG_BUILD_USED;
        part->account.binary = pg_format("%s", job->target->elf->path);
        part->account.kept = part->account.share = 1;
        return make_from_sum(product, job, part->account.sum, job->target, job->warnings);
    }
    return explain_nothing(job, true);
}

PG_DEFINE_SORT_BY(sort_newest_first, struct build_part, a->account.sum->last > b->account.sum->last)

struct pg_error *pg_stored_product_make(struct pg_product *product, struct pg_stored_input *input,
                                        const struct pg_request *request, const struct pg_collection *collection,
                                        size_t index, pg_warnings *warnings)
{
    PG_CLEANUP(stored_job_deinit) struct stored_job job = {
        .collection = collection,
        .request = *request,
        .target = collection->tracked.items[index]->binary,
        .finder = {.catalog = &input->catalog, .debug_root = request->binary.debug_root},
        .warnings = warnings};
    job.target_name = pg_build_name_of(job.target->elf);
    PG_EACH (sum, &input->sums)
        pg_vec_push(&job.parts, (struct build_part){.account = {sum, PG_BUILD_OF_OTHER_PROGRAM, .product = index}});
    sort_newest_first(job.parts.items, job.parts.count);
    bool is_layout = pg_request_format(request)->is_layout;
    PG_TRY(is_layout ? make_layout(&job, product) : make_profile(&job, request, product));
    PG_EACH (part, &job.parts) {
        if (is_layout && part->account.verdict != PG_BUILD_USED)
            continue;
        pg_vec_push(&input->accounts, part->account);
        part->account = (struct pg_build_account){0};
    }
    return NULL;
}
