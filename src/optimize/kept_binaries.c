#include "optimize/kept_binaries.h"

#include <unistd.h>

#include "base/quote.h"
#include "optimize/transaction/files.h"
#include "os/path.h"

static char *directory_for(const char *recording)
{
    struct pg_str name = pg_str_of(recording);
    pg_str_eat_suffix(&name, ".perf.data");
    return pg_format("%.*s.binaries", PG_STR_ARGS(name));
}

/* A recording knows a binary by its file name, so the second binary of one name gets a subdirectory. */
static const struct pg_kept_binary *find_or_add(const struct pg_optimize_state *state, const char *recording,
                                                const char *binary)
{
    pg_kept_binaries *all = state->kept_binaries;
    const char *name = binary + pg_directory_length(binary);
    size_t namesakes = 0;
    PG_EACH (kept, all) {
        if (strcmp(kept->recording, recording) != 0)
            continue;
        if (strcmp(kept->original, binary) == 0)
            return kept;
        namesakes += strcmp(kept->original + pg_directory_length(kept->original), name) == 0;
    }
    PG_AUTO_FREE char *directory = directory_for(recording);
    struct pg_kept_binary kept = {
        .recording = pg_keep_string(state, pg_format("%s", recording)),
        .original = pg_keep_string(state, pg_format("%s", binary)),
        .copy = pg_keep_string(state, pg_format("%s/sampled-%zu", state->transaction->directory, all->count)),
        .destination = pg_keep_string(state, namesakes ? pg_format("%s/%zu/%s", directory, namesakes + 1, name)
                                                       : pg_format("%s/%s", directory, name))};
    pg_vec_push(all, kept);
    return &pg_vec_last(all);
}

struct pg_error *pg_keep_binaries(const struct pg_optimize_state *state, const char *recording,
                                  struct pg_paths binaries, pg_words *ret)
{
    PG_AUTO_FREE pg_buffer line = {0};
    PG_EACH (binary, &binaries) {
        const struct pg_kept_binary *kept = find_or_add(state, recording, *binary);
        PG_AUTO_FREE char *real = pg_real_path(*binary);
        unlink(kept->copy);
        PG_TRY(pg_file_copy(real ? real : *binary, kept->copy));

        /* The copy is only read, and must not run with its owner's rights. */
        struct stat facts;
        if (stat(kept->copy, &facts) == 0)
            chmod(kept->copy, facts.st_mode & ACCESSPERMS);
        pg_vec_push(ret, kept->destination);
        pg_buffer_text(&line, line.count ? " && " : "");
        pg_buffer_shell_words(&line, (const char *const[]){"install", "-D", *binary, kept->destination, NULL});
    }
    pg_vec_push(&line, '\0');
    pg_show_command(state, line.items);
    return NULL;
}

static struct pg_error *delete_earlier_binary(void *transaction, const char *path, const struct stat *facts)
{
    if (S_ISREG(facts->st_mode) && path[pg_directory_length(path)] != '.' && pg_path_elf_type(path)) {
        PG_TRY(pg_transaction_claim(transaction, path));
        unlink(path);
    }
    return NULL;
}

struct pg_error *pg_publish_kept_binaries(const struct pg_optimize_state *state)
{
    struct pg_transaction *transaction = state->transaction;
    PG_EACH (kept, state->kept_binaries) {
        PG_AUTO_FREE char *directory = directory_for(kept->recording);
        PG_TRY(pg_transaction_claim(transaction, directory));
        PG_TRY(pg_visit_files(directory, NULL, delete_earlier_binary, transaction));
    }
    PG_EACH (kept, state->kept_binaries) {
        if (access(kept->recording, F_OK) != 0)
            continue;
        PG_AUTO_FREE char *parent = pg_format("%.*s", pg_directory_length(kept->destination) - 1, kept->destination);
        PG_TRY(pg_transaction_claim(transaction, parent));
        PG_TRY(pg_transaction_claim(transaction, kept->destination));
        pg_make_parents(kept->destination);
        PG_TRY(pg_file_link_or_copy(kept->copy, kept->destination));
    }
    return NULL;
}
