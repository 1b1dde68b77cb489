/* What a conversion is asked to do. A request owns nothing: its paths must live as long as the conversion does. */
#pragma once

#include "collect/collection.h"
#include "profgen/generate.h"
#include "store/query.h"
#include "writer/writer.h"

struct pg_paths {
    const char *const *items;
    size_t count;
};

/* Lets the caller follow a conversion while it runs. Each function may be NULL, and they are called one at a time. */
struct pg_conversion_observer {
    void *context;
    struct pg_error *(*opened)(void *context, const struct pg_binary *binary); /* one of the request's binaries */
    void (*mapped)(void *context, const struct pg_binary *binary, const struct pg_mapping *mapping);
    void (*progress)(void *context, uint64_t done, uint64_t size); /* bytes of a recording; the size may be 0 */
};

struct pg_request {
    /* A file that is named twice counts once. Several binaries, or `all_binaries`, need recordings as the input. */
    struct pg_paths binaries;
    bool all_binaries;        /* also convert each mapped file that has debug information */
    bool find_own_binaries;   /* in place of both: the user's own sampled binaries, as own_code.h defines them */
    struct pg_paths programs; /* for that: the programs or scripts that the user ran or attached to */

    /* NULL, or with `find_own_binaries` a test that replaces the rules of own_code.h. A binary that passes must still
     * have sampled code from a known compiler. */
    bool (*is_own)(const void *context, const char *path);
    const void *is_own_context;

    struct pg_binary_options binary;
    bool kernel, ignore_build_id;

    /* The input is exactly one of these three, or else the stores and mixed recordings below. */
    struct pg_paths recordings;    /* perf.data or the text of perf script */
    struct pg_paths counter_files; /* written by an earlier conversion with `skip_symbolization` */
    const char *sample_profile;    /* a finished profile, which only goes through the last steps again */

    /* These may be of any builds; see stored.h. */
    struct pg_paths stores;
    struct pg_paths mixed_recordings; /* directories of recordings, and any single ones that come with them */
    struct pg_store_query query;

    /* Which samples of the recordings count. */
    const char *event;
    const uint64_t *pids;
    size_t pid_count;
    bool single_branches; /* as in struct pg_recording_options */
    bool ignore_stacks;
    bool weigh_by_period; /* otherwise every sample counts as one, as in llvm-profgen */
    bool only_addresses;  /* the samples' branches are not used, and the counts are inferred */
    const char *prefix;   /* as in struct pg_collection_options */

    struct pg_paths accesses; /* recordings of data accesses, which add vtable counts to a flat profile by lines */

    /* How a profile is made. The conversion itself sets the threads and all that follows from the format. */
    struct pg_generate_options generate;
    bool judge_by_density;    /* llvm-profgen's test of whether there are enough samples, in place of the stability */
    double density_threshold; /* with that, a thinner profile gets a warning */
    uint64_t density_cutoff;  /* the millionths of all counts that the density is measured over */

    /* What comes out for each binary: the bytes of a file, unless `keep_profiles` asks for the profile itself. */
    struct pg_write_options write;
    bool choose_format;      /* GCC's if gcc built the most sampled binary, or else that of `write`; needs recordings or
                                stores */
    bool combine;            /* one profile of all the binaries, as combine.h makes it */
    bool skip_symbolization; /* the counters as text, in place of a profile */
    bool only_listing;       /* the request is for pg_convert_to_listing, and needs no input */
    bool keep_profiles;
    bool keep_gcc_profiles; /* with `keep_profiles`: also the profile that GCC's format would get, if there is one */

    /* Where the bytes go. Without `output`, which suits only one profile, a file is named after its binary. */
    const char *output, *output_dir;
    const char *symbol_order;  /* for Propeller's second file, which suits only one layout too; may be NULL */
    const char *caller_output; /* a file that the caller will write too, and that must not clash with the others */

    unsigned threads; /* from 1 to PG_MAX_THREADS */
    struct pg_conversion_observer observer;
};

/* The options that the profgen command has by default, with a thread for each CPU, and no files. */
struct pg_request pg_request_defaults(void);

/* Fills in what the user of a recorder leaves open. Unless binaries are named, the user's own are converted. One output
 * gets their combined profile. Unless an option implies a format, it is the one that their compiler reads. */
void pg_request_complete_for_recorder(struct pg_request *request, struct pg_paths programs, bool has_format);

/* Checks that the members fit together. It opens no file, so it may be called before the recording exists. Only a
 * command line can cause these errors, so they name its options. */
struct pg_error *pg_request_check(const struct pg_request *request);

/* Checks that the binary has what the requested format needs. */
struct pg_error *pg_request_check_binary(const struct pg_request *request, const struct pg_binary *binary);

static inline bool pg_request_has_many_binaries(const struct pg_request *request)
{
    return request->binaries.count > 1 || request->all_binaries || request->find_own_binaries;
}

static inline bool pg_request_reads_stores(const struct pg_request *request)
{
    return request->stores.count || request->mixed_recordings.count;
}

/* Names the stores and mixed recordings in messages. */
static inline const char *pg_request_store_name(const struct pg_request *request)
{
    if (request->stores.count + request->mixed_recordings.count > 1)
        return "the input";
    return request->stores.count ? request->stores.items[0] : request->mixed_recordings.items[0];
}

/* The entry of the format that is written. BOLT's traces add up as they are, so they serve as their own counters. */
static inline const struct pg_output_format *pg_request_format(const struct pg_request *request)
{
    bool as_counters = request->skip_symbolization && request->write.format != PG_FORMAT_BOLT;
    return pg_output_format(as_counters ? PG_FORMAT_COUNTERS : request->write.format);
}

/* The options that the request implies for counting the samples, and for making a profile in the given format. */
struct pg_collection_options pg_request_collection_options(const struct pg_request *request);
struct pg_generate_options pg_request_generate_options(const struct pg_request *request, enum pg_format format);
