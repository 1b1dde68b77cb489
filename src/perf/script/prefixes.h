/* Addresses of the form BUILDID:0xADDRESS. They are for text that was added up from many processes, and so has no
 * mappings. Each is an address in the file with that build id; see `build_ids` in struct pg_recording_options. */
#pragma once

#include <strings.h>

#include "perf/samples.h"

static inline bool pg_script_has_prefix(struct pg_str text)
{
    size_t digits = pg_str_hex_digits(text);
    return digits && pg_str_starts(pg_str_from(text, digits), ":0x");
}

/* Removes the prefix, if there is one, and returns the bias that it stands for. That is 0 without a prefix. */
static inline uint64_t pg_script_eat_prefix(struct pg_str *text, const struct pg_recording_options *options,
                                            struct pg_batch *batch)
{
    if (!pg_script_has_prefix(*text))
        return 0;
    size_t size = pg_str_hex_digits(*text), index = 0;
    while (index < options->build_id_count &&
           (strlen(options->build_ids[index]) != size || strncasecmp(options->build_ids[index], text->data, size) != 0))
        index++;
    *text = pg_str_from(*text, size + 1);
    batch->has_prefixes = true;
    return pg_prefix_bias(index);
}
