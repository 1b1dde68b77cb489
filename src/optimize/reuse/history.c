#include "optimize/reuse/history.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "optimize/hooked.h"
#include "optimize/transaction/files.h"
#include "os/cleanup.h"
#include "os/clock.h"
#include "os/input.h"
#include "os/output.h"

/* The file has this line with a hash of the rest, and then entries that each end in a NUL. An entry is a letter,
 * hexadecimal numbers that each end in a blank, and a string. */
#define HEADER "profgen-history 1 "
enum entry { COMMAND = 'c', PRODUCT = 'p', MARK = 'm' };

#define NUMBERS(...)                                                                                                   \
    (uint64_t *const[])                                                                                                \
    {                                                                                                                  \
        __VA_ARGS__, NULL                                                                                              \
    }
#define COMMAND_NUMBERS(command)                                                                                       \
    NUMBERS(&(command).id, &(command).key, &(command).ended, &(command).passed_millionths, &(command).committed,       \
            &(command).plan.profile, &(command).plan.layout, &(command).plan.kept_millionths)
#define PRODUCT_NUMBERS(product)                                                                                       \
    NUMBERS(&(product).key, &(product).command, &(product).began, &(product).size, &(product).modified,                \
            &(product).contents, &(product).is_logged, &(product).is_finished)

struct pg_known_command *pg_history_command(struct pg_history *history, uint64_t id)
{
    PG_EACH (command, &history->commands)
        if (command->id == id)
            return command;
    pg_vec_push(&history->commands, (struct pg_known_command){.id = id});
    return &pg_vec_last(&history->commands);
}

struct pg_built_file *pg_history_product(struct pg_history *history, const char *path)
{
    uint32_t id = pg_names_intern(&history->paths, pg_str_of(path));
    pg_vec_extend(&history->products, id);
    history->products.items[id - 1].path = pg_names_text(&history->paths, id).data;
    return &history->products.items[id - 1];
}

static char *spell_mark(const struct pg_history *history, struct pg_str mark)
{
    return pg_format("%" PRIx64 " %.*s", history->committed, PG_STR_ARGS(mark));
}

void pg_history_mark(struct pg_history *history, struct pg_str mark)
{
    PG_AUTO_FREE char *text = spell_mark(history, mark);
    pg_names_intern(&history->marks, pg_str_of(text));
}

bool pg_history_has_mark(const struct pg_history *history, struct pg_str mark)
{
    PG_AUTO_FREE char *text = spell_mark(history, mark);
    return pg_names_find(&history->marks, pg_str_of(text));
}

static bool is_mark_needed(const struct pg_history *history, struct pg_str mark)
{
    uint64_t committed = 0;
    pg_str_eat_hex(&mark, &committed);
    PG_EACH (command, &history->commands)
        if (command->committed == committed)
            return true;
    return committed == history->committed;
}

bool pg_built_file_is_intact(const struct pg_built_file *product, struct stat *facts)
{
    return lstat(product->path, facts) == 0 && (uint64_t)facts->st_size == product->size &&
           pg_nanoseconds(facts->st_mtim) == product->modified;
}

void pg_built_file_stamp(struct pg_built_file *product)
{
    struct stat facts = {0};
    lstat(product->path, &facts);
    product->size = (uint64_t)facts.st_size;
    product->modified = pg_nanoseconds(facts.st_mtim);
}

static void put_entry(pg_buffer *out, enum entry kind, uint64_t *const *numbers, const char *text)
{
    pg_vec_push(out, (char)kind);
    for (; numbers && *numbers; numbers++)
        pg_buffer_printf(out, "%" PRIx64 " ", **numbers);
    pg_buffer_printf(out, "%s%c", text, '\0');
}

void pg_history_format(const struct pg_history *history, pg_buffer *out)
{
    PG_AUTO_FREE pg_buffer entries = {0};
    PG_EACH (command, &history->commands)
        put_entry(&entries, COMMAND, COMMAND_NUMBERS(*command), "");
    PG_EACH (product, &history->products)
        if (product->key)
            put_entry(&entries, PRODUCT, PRODUCT_NUMBERS(*product), product->path);
    for (uint32_t id = 1; id < history->marks.all.count; id++)
        if (is_mark_needed(history, pg_names_text(&history->marks, id)))
            put_entry(&entries, MARK, NULL, pg_names_text(&history->marks, id).data);
    pg_buffer_printf(out, HEADER "%" PRIx64 "\n", pg_str_hash(pg_buffer_str(&entries)));
    pg_buffer_put(out, pg_buffer_str(&entries));
}

static bool eat_numbers(struct pg_str *entry, uint64_t *const *numbers)
{
    while (*numbers && pg_str_eat_hex(entry, *numbers) && pg_str_eat(entry, " "))
        numbers++;
    return !*numbers;
}

/* A NUL follows the entry. */
static void read_entry(struct pg_history *history, char kind, struct pg_str entry)
{
    struct pg_known_command command = {0};
    struct pg_built_file product = {0};
    if (kind == MARK && entry.size) {
        pg_names_intern(&history->marks, entry);
    } else if (kind == COMMAND && eat_numbers(&entry, COMMAND_NUMBERS(command))) {
        *pg_history_command(history, command.id) = command;
    } else if (kind == PRODUCT && eat_numbers(&entry, PRODUCT_NUMBERS(product)) && entry.size) {
        struct pg_built_file *stored = pg_history_product(history, entry.data);
        product.path = stored->path;
        *stored = product;
    }
}

void pg_history_parse(struct pg_history *history, struct pg_str text)
{
    uint64_t hash;
    if (!pg_str_eat(&text, HEADER) || !pg_str_to_hex(pg_str_cut(&text, "\n"), &hash) || !text.size ||
        text.data[text.size - 1] || hash != pg_str_hash(text))
        return;
    while (text.size) {
        struct pg_str entry = pg_str_of(text.data);
        if (entry.size)
            read_entry(history, *entry.data, pg_str_from(entry, 1));
        text = pg_str_from(text, entry.size + 1);
    }
}

static const char *keep_string(struct pg_history *history, char *string)
{
    PG_AUTO_FREE char *taken = string;
    return pg_arena_copy(&history->arena, taken, strlen(taken));
}

struct pg_error *pg_history_open(struct pg_history *history)
{
    PG_AUTO_FREE char *project = pg_real_path(".");
    if (!project)
        return pg_error_system(errno, "find", "the working directory");
    PG_AUTO_FREE char *cache = pg_private_directory();
    if (!cache)
        return pg_error_new(PG_ERROR_SYSTEM, "there is no private directory for the copy of the profile\n"
                                             "set XDG_CACHE_HOME to a directory of your own");
    history->project = keep_string(history, pg_format("%s", project));
    history->directory =
        keep_string(history, pg_format("%s/build-%016" PRIx64, cache, pg_str_hash(pg_str_of(project))));
    mkdir(history->directory, 0700);
    history->lock = open(history->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (history->lock < 0 || flock(history->lock, LOCK_EX) != 0)
        return pg_error_system(errno, "lock", history->directory);

    /* The link shows whether the project still exists. */
    if (symlinkat(project, history->lock, "project") != 0 && errno != EEXIST)
        return pg_error_system(errno, "write", history->directory);
    PG_AUTO_FREE char *path = pg_format("%s/history", history->directory);
    PG_AUTO_FREE pg_buffer text = {0};
    if (access(path, F_OK) == 0)
        PG_TRY(pg_input_load(path, &text));
    pg_history_parse(history, pg_buffer_str(&text));
    PG_EACH (product, &history->products)
        if (access(product->path, F_OK) != 0)
            *product = (struct pg_built_file){.path = product->path};
    return NULL;
}

void pg_history_deinit(struct pg_history *history)
{
    if (history->directory)
        pg_close(&history->lock);
    free(history->commands.items);
    free(history->products.items);
    pg_names_deinit(&history->paths);
    pg_names_deinit(&history->marks);
    pg_arena_deinit(&history->arena);
}

const char *pg_history_path(struct pg_history *history, uint64_t hash, const char *suffix)
{
    return keep_string(history, pg_format("%s/%016" PRIx64 "%s", history->directory, hash, suffix));
}

struct pg_error *pg_history_keep(struct pg_history *history, uint64_t hash, const char *suffix, struct pg_str bytes)
{
    const char *path = pg_history_path(history, hash, suffix);
    return access(path, F_OK) == 0 ? NULL : pg_output_write(path, bytes);
}

static bool is_needed(const struct pg_history *history, uint64_t hash)
{
    PG_EACH (command, &history->commands)
        if (command->plan.profile == hash || command->plan.layout == hash)
            return true;
    PG_EACH (product, &history->products)
        if (product->contents == hash)
            return true;
    return hash == history->committed_profile;
}

static void delete_unneeded_files(const struct pg_history *history)
{
    PG_AUTO_CLOSEDIR DIR *files = opendir(history->directory);
    for (struct dirent *entry; files && (entry = readdir(files));) {
        struct pg_str name = pg_str_of(entry->d_name);
        uint64_t hash;
        if (pg_str_hex_digits(name) == 16 && pg_str_eat_hex(&name, &hash) && !is_needed(history, hash))
            unlinkat(history->lock, entry->d_name, 0);
    }
}

/* A history that is locked may belong to a project in another container, which shares the cache. */
static void delete_abandoned_histories(const struct pg_history *history)
{
    PG_AUTO_FREE char *cache = pg_format("%s/..", history->directory);
    PG_AUTO_CLOSEDIR DIR *histories = opendir(cache);
    for (struct dirent *entry; histories && (entry = readdir(histories));) {
        if (!pg_str_starts(pg_str_of(entry->d_name), "build-"))
            continue;
        PG_AUTO_FREE char *path = pg_format("%s/%s", cache, entry->d_name);
        PG_AUTO_CLOSE int other = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat facts;
        if (other >= 0 && fstatat(other, "project", &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            fstatat(other, "project", &facts, 0) != 0 && errno == ENOENT && flock(other, LOCK_EX | LOCK_NB) == 0)
            pg_remove_directory(path);
    }
}

struct pg_error *pg_history_save(const struct pg_history *history)
{
    PG_AUTO_FREE char *path = pg_format("%s/history", history->directory);
    PG_AUTO_FREE pg_buffer text = {0};
    pg_history_format(history, &text);
    unlink(path); /* it was an input, which may not be overwritten */
    PG_TRY(pg_output_write(path, pg_buffer_str(&text)));
    delete_unneeded_files(history);
    delete_abandoned_histories(history);
    return NULL;
}
