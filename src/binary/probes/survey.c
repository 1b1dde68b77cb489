#include "binary/probes/survey.h"

#include "binary/elf/contents.h"

struct pg_error *pg_probes_damaged(const struct pg_elf *elf, const char *section)
{
    return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_BY_LINES, "%s: section %s is damaged\nbuild the binary again",
                           elf->path, section);
}

static struct pg_error *list_records(void *context)
{
    struct pg_probe_survey *survey = context;
    PG_TRY(pg_elf_contents(survey->elf, ".pseudo_probe", &survey->section));
    bool is_sound = pg_probe_records_list(survey->section, survey->elf->file, &survey->records);
    return is_sound ? NULL : pg_probes_damaged(survey->elf, ".pseudo_probe");
}

struct pg_error *pg_probe_survey_run(struct pg_probe_survey *survey)
{
    return pg_once_run(&survey->listing, list_records, survey);
}

void pg_probe_survey_deinit(struct pg_probe_survey *survey)
{
    pg_once_deinit(&survey->listing);
    free(survey->records.items);
}
