#include "collect/diagnosis.h"

#include <inttypes.h>

#include "arch/list.h"
#include "base/buffer.h"
#include "binary/elf/bolt.h"
#include "collect/collection.h"

static struct pg_error *refuse(const struct pg_collection *collection, const struct pg_binary *binary,
                               const struct pg_arch *recorded, const char *evidence, const char *path)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s is built for %s, but samples in %s were recorded on %s\n%s%s\n"
                        "pass the binary that was running, and convert each architecture's recordings separately",
                        binary->elf->path, binary->elf->arch->name, collection->inputs, recorded->name, evidence, path);
}

static const struct pg_arch *arch_on_disk(const char *path)
{
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = *path == '/' ? pg_elf_try_open(path) : NULL;
    return elf ? elf->arch : NULL;
}

/* An error that names both architectures if anything in the recordings shows another one than the binary's, and
 * otherwise NULL. Ask only once the samples have turned out not to fit, because the evidence can mislead: a file at a
 * recorded path may be this machine's, and a tool that rewrites a recording may note its own machine. */
static struct pg_error *check_architecture(const struct pg_collection *collection, const struct pg_binary *binary)
{
    const struct pg_arch *own = binary->elf->arch;
    PG_EACH (arch, &collection->stated_architectures)
        if (*arch != own)
            return refuse(collection, binary, *arch, "the recording's header says so", "");

    bool has_evidence = collection->stated_architectures.count;
    size_t file_end = collection->files.keys.all.count;
    for (uint32_t file = 1; file < file_end; file++) {
        const char *path = pg_recorded_file_path(&collection->files, file);
        const struct pg_arch *arch = pg_arch_of_loader(pg_str_base_name(pg_str_of(path)));
        if (arch && arch != own)
            return refuse(collection, binary, arch, "the recording maps ", path);
        has_evidence |= arch != NULL;
    }

    /* A static program has no loader, and is the first file that is mapped. */
    const char *program = has_evidence || file_end < 2 ? "" : pg_recorded_file_path(&collection->files, 1);
    const struct pg_arch *arch = arch_on_disk(program);
    return arch && arch != own ? refuse(collection, binary, arch, "the recording maps ", program) : NULL;
}

enum { MAX_LISTED = 12, MOST_MISPLACED_IN_RIGHT_BUILD = 25 /* percent */ };

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static struct pg_error *explain_no_samples(const struct pg_collection *collection, const char *inputs)
{
    const struct pg_recording_stats *stats = &collection->stats;
    if (stats->other_process)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_PID,
                               "none of the %" PRIu64
                               " samples in %s is of a chosen process\nfind the process with perf script -F comm,pid",
                               stats->other_process, inputs);
    if (collection->reads_addresses)
        return pg_error_new(
            PG_ERROR_BAD_INPUT,
            "there are no samples with an address in %s\nrecord a longer run with perf record -e "
            "cpu-clock, and pass perf.data itself or what perf script --show-mmap-events -G -F pid,ip prints",
            inputs);
    if (stats->has_trace)
        return pg_error_new(
            PG_ERROR_BAD_INPUT,
            "the trace in %s has no record of a branch\nrecord a longer run with perf record -e "
            "arm_spe/branch_filter=1,jitter=1,event_filter=2/u, and without load_filter or store_filter",
            inputs);
    if (stats->without_branches)
        return pg_error_hinted(
            PG_ERROR_BAD_INPUT, PG_HINT_BASIC_EVENTS,
            "no sample in %s has a branch stack\nrecord with perf record -b and print with perf script "
            "--show-mmap-events -F ip,brstack\non a machine without LBR, use profgen record",
            inputs);
    return pg_error_new(
        PG_ERROR_BAD_INPUT,
        "there are no %ssamples with branch stacks in %s\nrecord a longer run with perf record -b or profgen record, "
        "and pass perf.data itself or what perf script --show-mmap-events -F ip,brstack prints",
        stats->cut ? "whole " : "", inputs);
}

static void list_sampled(const pg_sampled_files *files, pg_buffer *out)
{
    pg_buffer_text(out, "the samples fell in:");
    for (size_t i = 0; i < PG_MIN(files->count, MAX_LISTED); i++) {
        const char *cause = pg_file_status_text(files->items[i].status).cause;
        pg_buffer_printf(out, "\n  %s (%" PRIu64 "%s%s)", files->items[i].path, files->items[i].samples,
                         cause ? "; " : "", cause ? cause : "");
    }
    if (files->count > MAX_LISTED)
        pg_buffer_printf(out, "\n  and %zu more", files->count - MAX_LISTED);
}

/* Programs come before the kernel's many modules. */
static void list_mapped(const struct pg_collection *collection, pg_buffer *out)
{
    size_t count = 0;
    for (int of_kernel = 0; of_kernel < 2; of_kernel++) {
        for (uint32_t id = 1; id < collection->files.keys.all.count; id++) {
            const char *path = pg_recorded_file_path(&collection->files, id);
            if ((*path == '[' || strstr(path, ".ko")) == of_kernel && count++ < MAX_LISTED)
                pg_buffer_printf(out, "%s\n  %s", count == 1 ? "the recording maps:" : "", path);
        }
    }
    if (count > MAX_LISTED)
        pg_buffer_printf(out, "\n  and %zu more", count - MAX_LISTED);
}

/* The path of a mapped file that BOLT made from the binary, or from which BOLT made the binary, or NULL. */
static const char *find_bolt_relative(const struct pg_recorded_files *files, const struct pg_elf *elf)
{
    for (uint32_t file = 1; elf->build_id.size && file < files->keys.all.count; file++) {
        if (pg_build_ids_differ_by_bolt(elf->build_id, pg_recorded_file_build_id(files, file)))
            return pg_recorded_file_path(files, file);
    }
    return NULL;
}

/* That of the most sampled file that has any. */
static const char *advice_for(const pg_sampled_files *files)
{
    PG_EACH (file, files)
        if (pg_file_status_text(file->status).advice)
            return pg_file_status_text(file->status).advice;
    return "install their debug information";
}

static enum pg_hint explain_elsewhere(const struct pg_collection *collection, const struct pg_tracked *tracked,
                                      pg_buffer *out)
{
    const struct pg_elf *elf = tracked ? tracked->binary->elf : NULL;
    const char *relative = tracked && !tracked->file ? find_bolt_relative(&collection->files, elf) : NULL;
    if (relative) {
        bool is_output = pg_elf_is_from_bolt(elf);
        pg_buffer_printf(
            out, "the recording maps %s as it was %s BOLT rewrote it, and %s is from %s\npass the binary that %s",
            relative, is_output ? "before" : "after", elf->path, is_output ? "after" : "before",
            is_output ? "BOLT was given" : "BOLT wrote");
        return PG_HINT_NONE;
    }
    if (tracked && tracked->other_build_path) {
        PG_AUTO_FREE char *own = pg_build_id_text(elf->build_id);
        pg_buffer_printf(out, "the recording maps %s with build id %s, but %s has %s\npass the binary that was running",
                         tracked->other_build_path, tracked->other_build_id, elf->path, *own ? own : "none");
        return PG_HINT_IGNORE_BUILD_ID;
    }
    if (collection->tracked.seen_prefix) {
        pg_buffer_text(out, "the text has build ids before its addresses, and none is that of the binary\npass the "
                            "binary that was running");
        return PG_HINT_PREFIX;
    }
    if (!collection->files.keys.all.count && !(elf && elf->kind == PG_ELF_FIXED)) {
        pg_buffer_text(out, "the recording has no mapping events, so it does not say where code was loaded\nprint it "
                            "with perf script --show-mmap-events, or pass perf.data itself");
        return PG_HINT_PERF_DATA;
    }
    if (tracked && tracked->file) {
        pg_buffer_text(out,
                       "the binary was loaded, but none of its code was sampled\nrecord a longer run that uses it");
        return PG_HINT_ALL_BINARIES;
    }
    if (collection->sampled_files.count)
        list_sampled(&collection->sampled_files, out);
    else
        list_mapped(collection, out);
    pg_buffer_text(out, out->count ? "\n" : "");
    pg_buffer_text(out, tracked ? "pass the binary that was running, under the name that it had then"
                                : advice_for(&collection->sampled_files));
    return tracked ? PG_HINT_NONE : PG_HINT_NAME_BINARY;
}

static struct pg_error *explain_none(const struct pg_collection *collection, const struct pg_tracked *tracked,
                                     const char *inputs)
{
    uint64_t samples = collection->samples;
    if (!samples)
        return explain_no_samples(collection, inputs);
    if (tracked)
        PG_TRY(check_architecture(collection, tracked->binary));
    if (tracked && (tracked->stats.in_prolog || tracked->stats.without_stack))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "every sample of %s in %s was dropped: %" PRIu64 " at a function's entry or exit, %" PRIu64
                            " without a call stack\nrecord a longer run, or record without -g for a flat profile",
                            tracked->binary->elf->path, inputs, tracked->stats.in_prolog, tracked->stats.without_stack);
    PG_AUTO_FREE pg_buffer cause = {0};
    enum pg_hint hint = explain_elsewhere(collection, tracked, &cause);
    return pg_error_hinted(PG_ERROR_BAD_INPUT, hint, "none of the %" PRIu64 " samples in %s falls in %s\n%.*s", samples,
                           inputs, tracked ? tracked->binary->elf->path : "a file that has debug information",
                           PG_STR_ARGS(pg_buffer_str(&cause)));
}

static bool is_proven_by_build_ids(const struct pg_tracked *tracked)
{
    return tracked->identity.matched_by_build_id && !tracked->identity.matched_otherwise;
}

/* Whether a mapping that counts for the binary has code where the binary has nothing. */
static bool is_mapped_beyond_end(const struct pg_collection *collection, const struct pg_tracked *tracked)
{
    if (tracked->file)
        return tracked->identity.mapped_beyond_end;
    for (size_t i = collection->tracked.given_count; i < collection->tracked.count; i++) {
        const struct pg_tracked *trial = collection->tracked.items[i];
        if (trial->trial_of == tracked && !trial->trial_failed && trial->identity.mapped_beyond_end)
            return true;
    }
    return false;
}

/* Unless build ids prove that the binary is the one that ran, samples that do not fit its code are an error. */
static struct pg_error *check_fit(const struct pg_collection *collection, const struct pg_tracked *tracked,
                                  double misplaced, pg_warnings *warnings)
{
    const char *path = tracked->binary->elf->path;
    PG_AUTO_FREE char *symptom =
        pg_format(collection->reads_addresses
                      ? "%.0f%% of the samples in %s fall off its instruction boundaries"
                      : "%.0f%% of the branches in %s fall off its instruction boundaries or start at no branch",
                  misplaced, path);
    if (is_proven_by_build_ids(tracked)) {
        pg_warn(warnings,
                "%s\nthe build id agrees, so the code was patched in the file or in memory, or has data among it",
                symptom);
        return NULL;
    }

    /* A kernel patches jumps into its own code, and a hot instruction may be entered after its prefix. */
    bool may_be_right = (tracked->identity.runs_in_kernel || collection->reads_addresses) &&
                        misplaced <= (double)MOST_MISPLACED_IN_RIGHT_BUILD;
    const char *cause = pg_elf_is_from_bolt(tracked->binary->elf) ? "rebuilt, or rewritten by BOLT," : "rebuilt";
    if (!may_be_right && !collection->options.ignore_build_id)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_ACCEPT_MISFIT,
                               "%s\nit looks %s since the recording; pass the binary that was running", symptom, cause);
    pg_warn(warnings, "%s\nit looks %s since the recording; pass the binary that was running", symptom, cause);
    return NULL;
}

struct pg_error *pg_collection_diagnose(const struct pg_collection *collection, const struct pg_tracked *tracked,
                                        pg_warnings *warnings)
{
    if (tracked && !collection->options.ignore_build_id && is_mapped_beyond_end(collection, tracked)) {
        PG_TRY(check_architecture(collection, tracked->binary));
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_ACCEPT_MISFIT,
                               "the file that ran has code beyond the end of %s\nit was a larger build, or BOLT's "
                               "output; pass the binary that was running",
                               tracked->binary->elf->path);
    }
    if (!tracked || !tracked->stats.used)
        return explain_none(collection, tracked, collection->inputs);
    const struct pg_unwind_stats *stats = &tracked->stats;
    const char *path = tracked->binary->elf->path;
    if (collection->has_only_short_stacks && tracked->binary->code.arch->samples_single_branches)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_SINGLE_BRANCHES,
                               "no sample in %s has more than one whole branch, as when perf prints a recording of "
                               "SPE\npass the perf.data that perf record wrote",
                               collection->inputs);
    if (tracked->other_build_path)
        pg_warn_hinted(warnings, PG_HINT_ADD_BINARY,
                       "the samples of %s with build id %s are left out, since %s is another build",
                       tracked->other_build_path, tracked->other_build_id, path);
    double misplaced = percent(stats->walk.misplaced, stats->walk.branches),
           bogus = percent(stats->walk.bogus_ranges, stats->walk.ranges);
    if (misplaced > 2 || bogus > 25)
        PG_TRY(check_architecture(collection, tracked->binary));
    if (misplaced > 2)
        PG_TRY(check_fit(collection, tracked, misplaced, warnings));
    else if (bogus > 25)
        pg_warn(warnings,
                "%.0f%% of the ranges between branches in %s cannot have run, and are left out\nrecord every taken "
                "branch, with perf record -b or -j any,u",
                bogus, path);
    /* Without frame pointers a stack skips callers, or has none. Exceptions alone leave up to 6% unmatched. */
    double unmatched = percent(stats->walk.unmatched_calls, stats->walk.calls);
    if (pg_collection_has_stacks(collection) && unmatched > (percent(stats->without_caller, stats->used) > 50 ? 5 : 10))
        pg_warn_hinted(warnings, PG_HINT_IGNORE_STACKS,
                       "the call stacks of %s look as if it was built without frame pointers, so many contexts are "
                       "lost\nbuild it with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer",
                       path);
    return NULL;
}
