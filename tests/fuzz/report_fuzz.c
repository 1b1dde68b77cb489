/* Any profile that can be read gives a page whose data holds no markup. */
#include "reader/reader.h"
#include "report/report.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    struct pg_report report = {0};
    struct pg_error *error = pg_profile_decode(&profile, (struct pg_str){(const char *)data, size}, "input", NULL);
    if (!error && !(error = pg_report_add(&report, &profile, "<input>"))) {
        PG_AUTO_FREE pg_buffer out = {0};
        pg_report_page(&report, &out, &(struct pg_missing_sources){0});
        struct pg_str rest = pg_buffer_str(&out);
        pg_str_cut(&rest, "application/json\">");
        struct pg_str json = pg_str_cut(&rest, "<");
        if (!pg_str_eat_suffix(&json, "]}") || !pg_str_starts(rest, "/script>\n<script>"))
            abort();
        pg_report_folded(&report, &out);
    }
    pg_error_destroy(error);
    pg_report_deinit(&report);
    return 0;
}
