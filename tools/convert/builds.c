#include "builds.h"

#include <inttypes.h>

#include "../messages.h"
#include "../show/stored_build.h"
#include "store/tree.h"

static const char *const verdict_keys[] = {[PG_BUILD_USED] = "used",
                                           [PG_BUILD_OF_OTHER_PROGRAM] = "other_program",
                                           [PG_BUILD_OF_SYSTEM] = "system",
                                           [PG_BUILD_MISSING] = "missing",
                                           [PG_BUILD_UNUSABLE] = "unusable"};

static const char *binary_of(const struct pg_conversion *conversion, const struct pg_build_account *account)
{
    return conversion->collection.tracked.items[account->product]->binary->elf->path;
}

static void put_account(const struct pg_build_account *account, pg_buffer *out)
{
    const struct pg_build_sum *sum = account->sum;
    if (account->verdict == PG_BUILD_USED)
        pg_buffer_printf(out, "\n%5.1f%%  ", 100 * account->share);
    else
        pg_buffer_text(out, "\n     -  ");
    pg_buffer_printf(out, "%s with %s\n        %" PRIu64 " samples until %s; ", sum->paths.items[0],
                     pg_build_label(sum->name).text, sum->samples, time_text(sum->last).text);
    if (account->verdict == PG_BUILD_USED)
        pg_buffer_printf(out, "%.1f%% of its counts fit", 100 * account->kept);
    else if (account->verdict == PG_BUILD_OF_OTHER_PROGRAM)
        pg_buffer_printf(out, "another program, which shares %" PRIu64 " of %" PRIu64 " sampled functions",
                         account->shared_functions, account->functions);
    else
        pg_buffer_printf(out, "%s: %.*s", verdict_keys[account->verdict], (int)strcspn(account->cause, "\n"),
                         account->cause);
}

void say_builds(const struct pg_conversion *conversion)
{
    for (size_t index = 0; index < conversion->collection.tracked.count; index++) {
        PG_AUTO_FREE pg_buffer lines = {0};
        size_t system_files = 0;
        PG_EACH (account, &conversion->stored.accounts) {
            if (account->product == index && account->verdict == PG_BUILD_OF_SYSTEM)
                system_files++;
            else if (account->product == index)
                put_account(account, &lines);
        }
        if (system_files)
            pg_buffer_printf(&lines, "\n     -  %zu of the system's own binaries", system_files);
        if (lines.count)
            say("the stored builds gave these shares for %s:%.*s",
                conversion->collection.tracked.items[index]->binary->elf->path, PG_STR_ARGS(pg_buffer_str(&lines)));
    }
}

void put_builds(const struct pg_conversion *conversion, struct pg_json *json)
{
    if (!conversion->stored.accounts.count)
        return;
    pg_json_new_line(json, 2);
    pg_json_begin_array(json, "builds");
    PG_EACH (account, &conversion->stored.accounts) {
        pg_json_new_line(json, 4);
        pg_json_begin_object(json, NULL);
        put_stored_build(account->sum, json);
        pg_json_new_line(json, 5);
        pg_json_text(json, "binary", binary_of(conversion, account));
        pg_json_text(json, "status", verdict_keys[account->verdict]);
        if (account->binary)
            pg_json_text(json, "converted_with", account->binary);
        pg_json_u64(json, "functions", account->functions);
        pg_json_u64(json, "shared_functions", account->shared_functions);
        pg_json_fixed(json, "kept", account->kept, 4);
        pg_json_fixed(json, "share", account->share, 4);
        pg_json_end_object(json);
    }
    pg_json_new_line(json, 2);
    pg_json_end_array(json);
}
