/* Adds recordings to a store as the intervals of a watcher, at times and on a host that a test chooses.
 *
 *     store_writer STORE HOST KEEP_SECONDS MAX_BYTES [END RECORDING]...
 *
 * Each interval lasts for a minute. It prints the number of each one that it has added, and says any warnings. */
#include <stdio.h>

#include "store/writer.h"

enum { FIXED_ARGUMENTS = 5, INTERVAL_SECONDS = 60 };

static struct pg_error *add(struct pg_store_writer *writer, uint64_t end, const char *recording)
{
    PG_CLEANUP(pg_interval_deinit) struct pg_interval interval = {0};
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    PG_TRY(pg_interval_read(&interval, recording, NULL));
    struct pg_error *error = pg_store_add(writer, &interval, end - INTERVAL_SECONDS, end, &warnings);
    PG_EACH (warning, &warnings)
        fprintf(stderr, "warning: %s\n", pg_error_message(*warning));
    return error;
}

static struct pg_error *run(void *context)
{
    char **argv = (char **)context;
    PG_CLEANUP(pg_store_writer_deinit) struct pg_store_writer writer = {0};
    struct pg_store_limits limits = {strtoull(argv[3], NULL, 10), strtoull(argv[4], NULL, 10)};
    PG_TRY(pg_store_writer_open(&writer, argv[1], limits));
    free(writer.host);
    writer.host = pg_format("%s", argv[2]);
    for (int i = FIXED_ARGUMENTS; argv[i]; i += 2) {
        PG_TRY(add(&writer, strtoull(argv[i], NULL, 10), argv[i + 1]));
        printf("%d\n", (i - FIXED_ARGUMENTS) / 2 + 1);
        fflush(stdout);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < FIXED_ARGUMENTS || (argc - FIXED_ARGUMENTS) % 2)
        return 2;
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *error = pg_guard(run, (void *)argv);
    if (error)
        fprintf(stderr, "error: %s\n", pg_error_message(error));
    return error != NULL;
}
