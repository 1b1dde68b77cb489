#include "binary/read_ahead.h"

#include "base/cpus.h"
#include "base/heap_tuning.h"

/* With less .debug_info than this, opening takes about as long as starting a thread. */
enum { MIN_BACKGROUND_SIZE = 1 << 20 };

/* A unit that is most of the program, as an amalgamation is, will be needed. No thread could help with it then. */
static struct pg_error *read_dominant_unit(struct pg_debug *debug)
{
    uint64_t size = debug->file.sections.info.size;
    PG_EACH (unit, &debug->units) {
        uint64_t end = unit == &pg_vec_last(&debug->units) ? size : unit[1].offset;
        if (end - unit->offset > size / 2) {
            PG_TRY(pg_compile_unit_index(unit));
            return pg_compile_unit_keep_lines(unit);
        }
    }
    return NULL;
}

/* Once the needed units are known, the threads that read them take over. */
static struct pg_error *expand_until_chosen(struct pg_debug *debug)
{
    const struct pg_dwarf_sections *sections = &debug->file.sections;
    struct pg_expander *expander = sections->info_expander;
    while (expander && pg_expander_ready(expander) < sections->info.size && !debug->units_are_chosen)
        PG_TRY(pg_expander_reach(expander, pg_expander_ready(expander) + 1));
    return NULL;
}

static struct pg_error *read_ahead(void *context)
{
    const struct pg_read_ahead *ahead = context;
    PG_TRY(pg_debug_open(ahead->debug, 1));
    PG_TRY(read_dominant_unit(ahead->debug));
    if (ahead->probes->elf)
        PG_TRY(pg_probe_survey_run(ahead->probes));
    return expand_until_chosen(ahead->debug);
}

static void *run_thread(void *ahead)
{
    pg_tune_heap_of_thread(1);
    pg_error_destroy(pg_guard(read_ahead, ahead));
    return NULL;
}

void pg_read_ahead_start(struct pg_read_ahead *ahead)
{
    const struct pg_section *info = ahead->debug->elf ? pg_elf_section(ahead->debug->elf, ".debug_info") : NULL;
    if (!info || info->size < MIN_BACKGROUND_SIZE || ahead->is_running)
        return;
    ahead->is_running = pthread_create(&ahead->thread, NULL, run_thread, ahead) == 0;
    if (ahead->is_running)
        pg_move_to_other_cpu(ahead->thread);
}

void pg_read_ahead_stop(struct pg_read_ahead *ahead)
{
    if (!ahead->is_running)
        return;
    ahead->debug->units_are_chosen = true;
    pthread_join(ahead->thread, NULL);
    ahead->is_running = false;
}
