#include "advice.h"

#include <inttypes.h>

#include "../messages.h"
#include "base/quote.h"
#include "binary/elf/bolt.h"
#include "convert/layout.h"

/* In the static functions, `path` is already quoted for the shell. */

#define KEEP_FLAGS "\nkeep the other flags of the sampled build"

static void advise_gcc(const struct pg_product *product, const struct pg_write_options *written, const char *path)
{
    struct pg_producer producer = product->generated.producer;
    uint32_t version = pg_producer_gcov_version(producer);
    if (written->format != PG_FORMAT_GCC)
        say("gcc built %s, and cannot read this format; for gcc, convert with --format=gcc", product->binary);
    else if (version && written->gcov_version && written->gcov_version != version)
        say("gcc %" PRIu32 " built %s, and reads only version %" PRIu32 "; for that gcc, leave out --gcov-version",
            producer.major, product->binary, version);
    else
        say("use it with: gcc -g -fauto-profile=%s" KEEP_FLAGS, path);
}

static void advise_clang(const struct pg_product *product, const char *path)
{
    say("use it with: clang %s%s%s -fprofile-sample-use=%s" KEEP_FLAGS,
        product->review.kind.probes ? "-fpseudo-probe-for-profiling" : "-gline-tables-only -fdebug-info-for-profiling",
        product->review.unique_names ? " -funique-internal-linkage-names" : "",
        product->review.kind.flow_sensitive ? " -mllvm -enable-fs-discriminator" : "", path);
}

static void advise_rustc(struct pg_producer producer, const char *path)
{
    if (pg_producer_has_stable_profiles(producer))
        say("use it with: rustc -Cprofile-sample-use=%s" KEEP_FLAGS, path);
    else
        say("use it with: RUSTC_BOOTSTRAP=1 rustc -Zprofile-sample-use=%s" KEEP_FLAGS, path);
}

void say_advice(const struct pg_product *product, const struct pg_write_options *written, const char *output)
{
    PG_AUTO_FREE char *path = pg_shell_path(output);
    struct pg_producer producer = product->generated.producer;
    bool gcc_format = written->format == PG_FORMAT_GCC;
    if (producer.compiler == PG_COMPILER_GCC || (producer.compiler == PG_COMPILER_UNKNOWN && gcc_format)) {
        advise_gcc(product, written, path);
    } else if (gcc_format) {
        const char *compiler = producer.compiler == PG_COMPILER_RUSTC ? "rustc" : "clang";
        say("%s built %s, and this format is gcc's; for %s, convert with --format=extbinary", compiler, product->binary,
            compiler);
    } else if (producer.compiler == PG_COMPILER_RUSTC) {
        advise_rustc(producer, path);
    } else {
        advise_clang(product, path);
    }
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

static void close_elf(struct pg_elf **elf)
{
    pg_elf_close(*elf);
}

static void advise_bolt(const struct pg_product *product, const char *path)
{
    PG_AUTO_FREE char *binary = pg_shell_path(product->binary);
    PG_CLEANUP(close_elf) struct pg_elf *elf = pg_elf_try_open(product->binary);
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

void say_layout_advice(const struct pg_product *product, const struct pg_request *request, const char *output)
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
