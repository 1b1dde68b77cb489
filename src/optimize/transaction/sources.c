#include "optimize/transaction/sources.h"

#include "optimize/transaction/files.h"
#include "optimize/transaction/includes.h"
#include "os/cleanup.h"
#include "os/clock.h"
#include "os/path.h"

struct listing {
    struct pg_sources *sources;
    const struct pg_build *build;
};

/* NULL if the file is listed already. */
static const struct pg_watched_source *add(const struct listing *listing, const char *path, const struct stat *facts)
{
    struct pg_sources *sources = listing->sources;
    if (!S_ISREG(facts->st_mode) || pg_names_find(&sources->paths, pg_str_of(path)))
        return NULL;
    uint32_t id = pg_names_intern(&sources->paths, pg_str_of(path));

    /* A build that is forced to compile again changes the ctime of all sources, but leaves their mtime. */
    bool is_generated =
        pg_nanoseconds(facts->st_mtim) >= pg_nanoseconds(listing->build->began) && pg_build_made(listing->build, path);
    pg_vec_push(&sources->all, (struct pg_watched_source){pg_names_text(&sources->paths, id).data, pg_file_hash(path),
                                                          pg_nanoseconds(facts->st_ctim),
                                                          pg_nanoseconds(facts->st_mtim), is_generated, false});
    return &pg_vec_last(&sources->all);
}

static bool has_suffix_of(const char *path, const char *const *suffixes)
{
    const char *suffix = strrchr(path, '.');
    while (suffix && *suffixes && strcmp(suffix, *suffixes) != 0)
        suffixes++;
    return suffix && *suffixes;
}

static bool is_header(const char *path)
{
    static const char *const suffixes[] = {".h",   ".hh",  ".hpp", ".hxx", ".inc", ".inl",
                                           ".ipp", ".tcc", ".def", ".rs",  NULL};
    return has_suffix_of(path, suffixes);
}

static struct pg_error *hash_if_source(void *context, const char *path, const struct stat *facts)
{
    struct pg_sources *sources = context;
    if (S_ISREG(facts->st_mode) &&
        (is_header(path) || has_suffix_of(path, (const char *const[]){".c", ".cc", ".cpp", ".cxx", NULL}))) {
        uint32_t id = pg_names_intern(&sources->older_paths, pg_str_of(path));
        pg_vec_extend(&sources->older_hashes, id + 1);
        sources->older_hashes.items[id] = pg_file_hash(path);
    }
    return NULL;
}

struct pg_error *pg_sources_hash_tree(struct pg_sources *sources, const struct pg_transaction *transaction)
{
    return pg_visit_files(transaction->project, transaction->directory, hash_if_source, sources);
}

static struct pg_error *has_changed(const char *path)
{
    return pg_error_new(PG_ERROR_USAGE,
                        "%s has changed since the baseline was built, so the builds are of different programs\n"
                        "leave the sources alone while profgen runs, or let it work in a copy of the project",
                        path);
}

/* Whether the source is newer than all that the build compiled from it. A generated source is older. */
static bool is_newer_than_outputs(const struct pg_build *build, const struct stat *source)
{
    bool has_output = false;
    PG_EACH (call, &build->calls) {
        bool compiles_source = false;
        uint64_t newest = 0;
        for (size_t i = 0; i < call->file_count; i++) {
            struct stat facts;
            if (stat(call->files[i].path, &facts) != 0)
                continue;
            compiles_source |= pg_is_same_file(&facts, source);
            if (call->files[i].kind == PG_HOOK_OUTPUT)
                newest = PG_MAX(newest, pg_nanoseconds(facts.st_mtim));
        }
        if (compiles_source && (!newest || newest >= pg_nanoseconds(source->st_mtim)))
            return false;
        has_output |= compiles_source;
    }
    return has_output;
}

static struct pg_error *add_if_header(void *listing, const char *path, const struct stat *facts)
{
    if (is_header(path))
        add(listing, path, facts);
    return NULL;
}

static void add_headers_in(struct listing *listing, const char *directory)
{
    PG_AUTO_CLOSEDIR DIR *stream = opendir(directory);
    for (struct dirent *entry; stream && (entry = readdir(stream));) {
        PG_AUTO_FREE char *path = pg_format("%s%s", directory, entry->d_name);
        struct stat facts;
        if (lstat(path, &facts) == 0)
            add_if_header(listing, path, &facts);
    }
}

/* A file that the build generates is written before it is used. One outside the project has no earlier hash, so its
 * time alone shows the change. A file that is new in the project cannot have been read before. */
static void find_possible_edits(struct pg_sources *sources, const struct pg_build *build, const char *project)
{
    PG_EACH (source, &sources->all) {
        uint32_t older = pg_names_find(&sources->older_paths, pg_str_of(source->path));
        bool is_outside = !pg_str_starts(pg_str_of(source->path), project) || source->path[strlen(project)] != '/';
        if (older ? sources->older_hashes.items[older] != source->hash : is_outside && source->is_generated)
            source->may_be_edited =
                pg_build_read_before(build, &sources->paths, source->path, source->modification_time);
    }
}

struct pg_error *pg_sources_list(struct pg_sources *sources, struct pg_transaction *transaction,
                                 const struct pg_build *build)
{
    struct listing listing = {sources, build};
    PG_CLEANUP(pg_names_deinit) struct pg_names directories = {0};
    PG_EACH (file, &build->files) {
        bool is_source = file->kind == PG_HOOK_CLANG_SOURCE || file->kind == PG_HOOK_GCC_SOURCE ||
                         file->kind == PG_HOOK_RUSTC_SOURCE || file->kind == PG_HOOK_OTHER_INPUT;
        PG_AUTO_FREE char *real = is_source ? pg_real_path(file->path) : NULL;
        struct stat facts;
        const struct pg_watched_source *source = real && stat(real, &facts) == 0 ? add(&listing, real, &facts) : NULL;
        if (!source)
            continue;
        uint32_t older = pg_names_find(&sources->older_paths, pg_str_of(real));
        if (older && sources->older_hashes.items[older] != source->hash && is_newer_than_outputs(build, &facts))
            return has_changed(real);
        pg_journal_add(&transaction->journal,
                       (struct pg_journal_entry){PG_JOURNAL_SOURCE, source->hash, pg_nanoseconds(facts.st_mtim), real});
        pg_names_intern(&directories, (struct pg_str){real, (size_t)pg_directory_length(real)});
    }
    for (uint32_t id = 1; id < directories.all.count; id++)
        add_headers_in(&listing, pg_names_text(&directories, id).data);
    PG_TRY(pg_visit_files(transaction->project, transaction->directory, add_if_header, &listing));
    find_possible_edits(sources, build, transaction->project);
    return pg_journal_flush(&transaction->journal);
}

static uint64_t modification_time(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? pg_nanoseconds(facts.st_mtim) : 0;
}

struct pg_error *pg_sources_check(struct pg_sources *sources, bool is_after_build)
{
    PG_EACH (source, &sources->all) {
        uint64_t changed = pg_file_change_time(source->path);
        if (source->may_be_edited && is_after_build) {
            source->may_be_edited = false;
            if (modification_time(source->path) == source->modification_time)
                return has_changed(source->path);
        }
        if (changed == source->change_time)
            continue;
        uint64_t hash = pg_file_hash(source->path);
        if (hash != source->hash && !(source->is_generated && is_after_build))
            return has_changed(source->path);
        source->hash = hash;
        source->change_time = changed;
    }
    return NULL;
}

void pg_sources_deinit(struct pg_sources *sources)
{
    free(sources->all.items);
    pg_names_deinit(&sources->paths);
    pg_names_deinit(&sources->older_paths);
    free(sources->older_hashes.items);
}
