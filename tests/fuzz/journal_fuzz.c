/* The input is the journal that a killed run of `optimize` left. It is only parsed, and never carried out. */
#include "optimize/transaction/journal.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_CLEANUP(pg_journal_deinit) struct pg_journal journal = {0};
    pg_error_destroy(pg_journal_parse(&journal, (struct pg_str){(const char *)data, size}, "journal"));
    PG_EACH (entry, &journal.entries)
        if (entry->path[0] != '/' && entry->kind != PG_JOURNAL_WRITTEN && entry->kind != PG_JOURNAL_COMMITTED)
            abort();
    return 0;
}
