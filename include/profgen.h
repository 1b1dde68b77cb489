/* libprofgen: generate, read, walk, merge and write sample profiles.
 *
 * A function that can fail returns an error, and NULL on success. Nothing here prints or exits. Different profiles may
 * be used from different threads at once. */
#ifndef PROFGEN_H
#define PROFGEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct profgen_error;
struct profgen_profile;

/* A function, a call inlined into one, or a calling context. It is valid until its profile is merged into, written or
 * freed. */
struct profgen_node;

const char *profgen_version(void);

/* The first line says what failed; further lines give the cause and the fix. */
const char *profgen_error_message(const struct profgen_error *error);

/* Later releases may add kinds. */
enum profgen_error_kind {
    PROFGEN_ERROR_NO_MEMORY = 1,   /* says nothing about the input */
    PROFGEN_ERROR_SYSTEM = 2,      /* a system call failed, or a file changed while it was read */
    PROFGEN_ERROR_NOT_FOUND = 3,   /* a file does not exist, or only one of another build does */
    PROFGEN_ERROR_BAD_INPUT = 4,   /* an input is damaged, or does not fit the others */
    PROFGEN_ERROR_UNSUPPORTED = 5, /* the input may be valid, but it exceeds a limit or the format cannot hold it */
    PROFGEN_ERROR_USAGE = 6,       /* an argument is wrong */
};

enum profgen_error_kind profgen_error_kind(const struct profgen_error *error);

/* Accepts NULL. */
void profgen_error_free(struct profgen_error *error);

/* Set `size` to the size of this struct, and to zero what you do not use. */
struct profgen_generate_options {
    size_t size;
    const char *binary;
    const char *const *recordings; /* perf.data or perf script text */
    size_t recording_count;
    const char *debug_binary;
    void (*warn)(void *context, const char *message);
    void *context;
    uint32_t threads;                 /* 0 to choose by the CPUs and the size of the input */
    uint32_t ignore_stacks;           /* nonzero for a flat profile from recordings with call stacks */
    const char *debug_file_directory; /* NULL for /usr/lib/debug */
    const char *dwp;                  /* the package of split DWARF; NULL for BINARY.dwp */

    /* Nonzero saves the time and memory of the second profile that the format "gcc" needs. profgen_write then refuses
     * that format. Since 0.2.0. */
    uint64_t skip_gcc_profile;
};

/* By default, profgen_generate installs a SIGBUS handler while it has files mapped, so that a file which shrinks gives
 * an error. After a call with `false`, the library leaves SIGBUS alone, and such a file raises the signal in your
 * program. The setting holds for the whole process; change it while no other call runs. Since 0.2.0, with the symbol
 * version PROFGEN_0.2. */
void profgen_handle_sigbus(bool enabled);

/* Gives the profile that the profgen command gives by default. After a failure, *ret is NULL. */
struct profgen_error *profgen_generate(const struct profgen_generate_options *options, struct profgen_profile **ret);

/* Reads any format that profgen writes. After a failure, *ret is NULL. */
struct profgen_error *profgen_read(const char *path, struct profgen_profile **ret);

/* The format is "extbinary", "text", "binary" or "gcc". A failure leaves an earlier file as it was.
 *
 * For a profile that was generated from recordings without call stacks, "gcc" writes what the profgen command writes in
 * that format: GCC's own names and discriminators, in the version that the binary's compiler reads. Other profiles are
 * written with the names that they have, in the GCC version of their input, or else in version 2. */
struct profgen_error *profgen_write(struct profgen_profile *profile, const char *path, const char *format);

/* Adds `weight` times the counts of another profile, as `profgen merge` does. The weight may also be 0. Profiles
 * fail, and change nothing, if only one of them has full contexts, pseudo-probes or flow-sensitive discriminators. The
 * sum is marked as pre-inlined if either is. Of a function whose probe checksum differs, the version in `from` replaces
 * that in `into`, unless the weight is 0. If memory runs out, `into` holds a part of the sum, and is only good to be
 * freed. */
struct profgen_error *profgen_merge(struct profgen_profile *into, const struct profgen_profile *from, uint64_t weight);

/* Accepts NULL. */
void profgen_free(struct profgen_profile *profile);

/* The functions below a node, or those at the top if it is NULL, in no promised order. NULL past the last. */
const struct profgen_node *profgen_child(const struct profgen_profile *profile, const struct profgen_node *node,
                                         size_t index);

/* The decimal form of its MD5, if the profile has no more. */
const char *profgen_name(const struct profgen_profile *profile, const struct profgen_node *node);

uint64_t profgen_total_count(const struct profgen_node *node);
uint64_t profgen_head_count(const struct profgen_node *node);

/* A line's distance from its function's first line, or a probe's index. */
struct profgen_location {
    uint32_t line, discriminator;
};

/* Where the node's parent calls it. */
struct profgen_location profgen_call_site(const struct profgen_node *node);

/* A node's lines and call targets, by location. False past the last. */
bool profgen_line(const struct profgen_node *node, size_t index, struct profgen_location *location, uint64_t *count);
bool profgen_call(const struct profgen_profile *profile, const struct profgen_node *node, size_t index,
                  struct profgen_location *location, const char **callee, uint64_t *count);

#ifdef __cplusplus
}
#endif

#endif
