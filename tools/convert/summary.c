#include "summary.h"

#include <inttypes.h>

#include "../messages.h"
#include "base/quote.h"
#include "binary/elf/bolt.h"
#include "builds.h"
#include "convert/compiler_flags.h"

enum { MAX_LISTED = 20 };

static void say_sampled_files(const struct pg_collection *collection)
{
    const pg_sampled_files *files = &collection->sampled_files;
    if (!files->count)
        return;
    PG_AUTO_FREE pg_buffer lines = {0};
    for (const struct pg_sampled_file *file = files->items; file < files->items + PG_MIN(files->count, MAX_LISTED);
         file++) {
        pg_buffer_printf(&lines, "\n%5.1f%% %10" PRIu64 "  %s",
                         100 * (double)file->samples / (double)collection->samples, file->samples, file->path);
        const char *cause = pg_file_status_text(file->status).cause;
        if (cause)
            pg_buffer_printf(&lines, " (%s)", cause);
    }
    if (files->count > MAX_LISTED)
        pg_buffer_printf(&lines, "\nand %zu more files, which --stats lists", files->count - MAX_LISTED);
    say("the samples fell in:%.*s", PG_STR_ARGS(pg_buffer_str(&lines)));
}

/* `read` and `kept` are the words that follow those two amounts. */
static void say_ledger(const char *binary, const struct pg_ledger *ledger, const char *read, const char *kept)
{
    PG_AUTO_FREE pg_buffer dropped = {0};
    for (int reason = 0; reason < PG_DROP_REASON_COUNT; reason++)
        if (ledger->dropped[reason])
            pg_buffer_printf(&dropped, "%s %" PRIu64 " %s", dropped.count ? "," : "; dropped", ledger->dropped[reason],
                             pg_drop_descriptions[reason].words);
    say("%s: %" PRIu64 " %s, %" PRIu64 " %s%.*s", binary, ledger->read, read, ledger->kept, kept,
        PG_STR_ARGS(pg_buffer_str(&dropped)));
}

static void say_weights(const struct pg_product *product, bool are_inferred)
{
    const struct pg_ledgers *ledgers = &product->generated.ledgers;
    if (ledgers->ranges.read)
        say_ledger(product->binary, &ledgers->ranges, are_inferred ? "ranges inferred" : "ranges between branches",
                   "kept");

    /* A call that became an inlinee is still in the profile, so that alone is not worth a line. */
    if (pg_ledger_dropped(&ledgers->counts) > ledgers->counts.dropped[PG_DROP_INLINED_CALL])
        say_ledger(product->binary, &ledgers->counts, "counts made", "kept");
}

static void say_samples(const struct pg_product *product, bool with_details)
{
    say_ledger(product->binary, &product->generated.ledgers.samples, "samples read", "used");
    const struct pg_walk_stats *walk = &product->samples.walk;
    if (with_details)
        say("%" PRIu64 " branches, %" PRIu64 " of them off the binary's branch instructions\n%" PRIu64
            " ranges, %" PRIu64 " of them impossible and left out",
            walk->branches, walk->misplaced, walk->ranges, walk->bogus_ranges);
    if (with_details && product->generated.with_contexts)
        say("%" PRIu64 " calls, %" PRIu64 " of them not on the call stack", walk->calls, walk->unmatched_calls);
}

/* In the advise functions, `path` is already quoted for the shell. */
#define KEEP_FLAGS "\nkeep the other flags of the sampled build"

static void put_flags(pg_buffer *out, const char *const *flags, bool are_wanted)
{
    for (; are_wanted && *flags; flags++)
        pg_buffer_printf(out, " %s", *flags);
}

static void advise_flags(const struct pg_review *review, struct pg_producer producer, const char *path)
{
    const struct pg_compiler_flags *flags = pg_compiler_flags(producer);
    PG_AUTO_FREE pg_buffer line = {0};
    pg_buffer_printf(&line, "%s%s", pg_flag_is_unstable(flags->use_profile) ? "RUSTC_BOOTSTRAP=1 " : "",
                     pg_compiler_name(producer.compiler));

    /* rustc's flags are not repeated, since a lower level of debug information would replace the project's. */
    bool by_lines = producer.compiler != PG_COMPILER_RUSTC && !review->kind.probes;
    put_flags(&line, (const char *[]){flags->debug_info, NULL}, by_lines);
    put_flags(&line, flags->lines, by_lines);
    put_flags(&line, flags->probes, review->kind.probes);
    put_flags(&line, flags->unique_names, review->unique_names);
    put_flags(&line, flags->flow_sensitive, review->kind.flow_sensitive);

    /* For a profile by probes, LLVM infers counts without being asked. */
    pg_tunings advised = flags->advised & ~(review->kind.probes ? PG_TUNING_BIT(PG_TUNING_INFER_COUNTS) : 0);
    for (enum pg_tuning tuning = 0; tuning < PG_TUNING_COUNT; tuning++)
        put_flags(&line, flags->tunings[tuning].flags, advised & PG_TUNING_BIT(tuning));
    say("use it with: %.*s %s=%s" KEEP_FLAGS, PG_STR_ARGS(pg_buffer_str(&line)), flags->use_profile, path);
}

/* Says which flag takes the profile at `output`, or else which format the compiler needs. */
static void say_advice(const struct pg_product *product, const struct pg_write_options *written, const char *output)
{
    PG_AUTO_FREE char *path = pg_shell_path(output);
    struct pg_producer producer = product->generated.producer;
    bool gcc_format = pg_output_format(written->format)->for_gcc;
    uint32_t version = pg_producer_gcov_version(producer);
    if (producer.compiler == PG_COMPILER_UNKNOWN)
        producer.compiler = gcc_format ? PG_COMPILER_GCC : PG_COMPILER_CLANG;
    const char *compiler = pg_compiler_name(producer.compiler);
    if (producer.compiler == PG_COMPILER_GCC && !gcc_format)
        say("gcc built %s, and cannot read this format; for gcc, convert with --format=gcc", product->binary);
    else if (producer.compiler != PG_COMPILER_GCC && gcc_format)
        say("%s built %s, and this format is gcc's; for %s, convert with --format=extbinary", compiler, product->binary,
            compiler);
    else if (version && written->gcov_version && written->gcov_version != version)
        say("gcc %" PRIu32 " built %s, and reads only version %" PRIu32 "; for that gcc, leave out --gcov-version",
            producer.major, product->binary, version);
    else
        advise_flags(&product->review, producer, path);
}

/* BOLT refuses its own output. But if it left its table of address translations there, perf2bolt can turn the traces
 * into a profile of the binary from before. */
static void advise_bolt_again(const struct pg_product *product, const struct pg_elf *elf, const char *binary,
                              const char *path)
{
    if (product->is_stripped || pg_bolt_left_translations(elf))
        say("use it with: perf2bolt %s --pa -p %s -o PROFILE && llvm-bolt ORIGINAL -data PROFILE -o OUTPUT %s\n"
            "BOLT wrote %s; ORIGINAL is the binary that it was given then%s",
            product->is_stripped ? "UNSTRIPPED" : binary, path, pg_bolt_flags(pg_bolt_moved_functions(elf)),
            product->binary,
            product->is_stripped ? "\nUNSTRIPPED is BOLT's output before stripping, and needs --enable-bat" : "");
    else
        say("BOLT cannot optimise with these traces, since it wrote %s itself, and without --enable-bat\n"
            "record the binary from before BOLT, or run llvm-bolt with --enable-bat and record its output",
            product->binary);
}

static void advise_bolt(const struct pg_product *product, const char *path)
{
    PG_AUTO_FREE char *binary = pg_shell_path(product->binary);
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = pg_elf_try_open(product->binary);
    if (elf && pg_elf_is_from_bolt(elf))
        advise_bolt_again(product, elf, binary, path);
    else if (product->is_stripped)
        say("use it with: llvm-bolt UNSTRIPPED --pa -p %s -o OUTPUT %s\n"
            "BOLT refuses a stripped binary, so give it %s as it was before stripping",
            path, pg_bolt_flags(false), product->binary);
    else
        say("use it with: llvm-bolt %s --pa -p %s -o OUTPUT %s%s", binary, path,
            pg_bolt_flags(product->has_relocations),
            product->has_relocations
                ? ""
                : "\nto let BOLT move functions too, sample a build that is linked with -Wl,--emit-relocs");
}

/* -Wl would split a path at its commas. */
static void advise_propeller(const char *path, const char *symbol_order)
{
    PG_AUTO_FREE char *order = pg_shell_path(symbol_order);
    bool has_comma = strchr(symbol_order, ',');
    say("use them with: clang -ffunction-sections -fbasic-block-sections=list=%s -fuse-ld=lld "
        "%s--symbol-ordering-file=%s%s--no-warn-symbol-ordering" KEEP_FLAGS,
        path, has_comma ? "-Xlinker " : "-Wl,", order, has_comma ? " -Wl," : ",");
}

static void say_layout_advice(const struct pg_product *product, const struct pg_request *request, const char *output)
{
    PG_AUTO_FREE char *path = pg_shell_path(output);
    if (request->write.format == PG_FORMAT_BOLT)
        advise_bolt(product, path);
    else if (request->symbol_order)
        advise_propeller(path, request->symbol_order);
    else
        say("use it with: clang -ffunction-sections -fbasic-block-sections=list=%s" KEEP_FLAGS
            ", and add --symbol-order=FILE to order the functions too",
            path);
}

static void say_layout(const struct pg_request *request, const struct pg_product *product, const char *where,
                       const char *path)
{
    if (request->write.format == PG_FORMAT_BOLT)
        say("wrote BOLT's pre-aggregated traces to %s", where);
    else
        say("wrote Propeller's clusters to %s%s%s: %" PRIu64 " functions", where,
            request->symbol_order ? " and the order of symbols to " : "", request->symbol_order ?: "",
            product->review.functions);
    say_layout_advice(product, request, path);
}

static void say_product(const struct pg_request *request, const struct pg_product *product, bool with_details)
{
    bool piped = strcmp(product->path, "-") == 0;
    const char *where = piped ? "standard output" : product->path;
    if (request->recordings.count)
        say_samples(product, with_details);
    if (request->accesses.count)
        say("%s: %" PRIu64 " samples of data accesses read one of its vtables", product->binary,
            product->generated.vtable_loads);
    say_weights(product, request->only_addresses);
    if (product->is_combined)
        return;
    if (pg_request_format(request)->is_layout) {
        say_layout(request, product, where, piped ? "FILE" : product->path);
        return;
    }
    if (pg_request_format(request)->encode_counters) {
        say("wrote unsymbolized counters to %s", where);
        return;
    }
    PG_AUTO_FREE char *contexts = pg_format(" from %" PRIu64 " contexts", product->generated.contexts);
    say("wrote a %s profile by %s to %s: %" PRIu64 " functions%s",
        product->generated.with_contexts ? "context-sensitive" : "flat",
        product->review.kind.probes ? "probes" : "lines", where, product->review.functions,
        product->generated.with_contexts ? contexts : "");
    say_advice(product, &request->write, piped ? "FILE" : product->path);
}

void say_conversion(const struct pg_conversion *conversion, bool with_details)
{
    say_sampled_files(&conversion->collection);
    say_builds(conversion);
    PG_EACH (product, &conversion->products)
        say_product(conversion->request, product, with_details);
    if (conversion->collection.offsets_seen && pg_collection_has_stacks(&conversion->collection))
        say("this perf prints call stacks as offsets into unnamed files; --perfdata is more exact");
}
