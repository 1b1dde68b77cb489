#include "optimize/hooked.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "convert/compiler_flags.h"
#include "optimize/hook/protocol.h"
#include "os/cleanup.h"
#include "os/clock.h"
#include "os/input.h"
#include "os/output.h"
#include "rare/rare.h"
#include "record/software/agent/files.h"

/* The bytes of the shared library that hook/ is compiled to. */
extern const unsigned char pg_build_hook[];
extern const unsigned long pg_build_hook_size;

void pg_build_flags_deinit(struct pg_build_flags *flags)
{
    for (size_t i = 0; i < PG_COMPILER_COUNT; i++)
        free((void *)flags->added[i].items);
    PG_EACH (variant, &flags->variants)
        free((void *)variant->flags.items);
    free(flags->variants.items);
    free((void *)flags->excluded.items);
}

struct pg_error *pg_memory_file_create(struct pg_memory_file *file, struct pg_str bytes)
{
    file->descriptor = memfd_create("profgen", MFD_CLOEXEC);
    snprintf(file->path, sizeof file->path, "/proc/%d/fd/%d", (int)getpid(), file->descriptor);
    if (file->descriptor < 0 || (bytes.size && write(file->descriptor, bytes.data, bytes.size) != (ssize_t)bytes.size))
        return pg_error_system(errno, "create", "a file in memory");
    return NULL;
}

void pg_memory_file_close(struct pg_memory_file *file)
{
    pg_close(&file->descriptor);
}

/* Whether only this user can change what the directory holds. */
static bool is_private(const char *directory)
{
    struct stat facts;
    return lstat(directory, &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
           !(facts.st_mode & (S_IWGRP | S_IWOTH));
}

static bool is_own(const char *path)
{
    struct stat facts;
    return path && *path == '/' && stat(path, &facts) == 0 && facts.st_uid == geteuid();
}

static bool make_private(const char *directory)
{
    return (mkdir(directory, 0700) == 0 || errno == EEXIST) && is_private(directory);
}

/* NULL if the cache is not the user's own. */
static char *directory_in_cache(void)
{
    const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    PG_AUTO_FREE char *cache = chosen && *chosen ? pg_format("%s", chosen) : pg_format("%s/.cache", home ?: "");
    if (!(chosen && *chosen) && is_own(home))
        mkdir(cache, 0700);
    return is_own(cache) ? pg_format("%s/profgen", cache) : NULL;
}

static char *directory_in_tmp(void)
{
    return pg_format(P_tmpdir "/profgen-%ju", (uintmax_t)geteuid());
}

char *pg_private_directory(void)
{
    PG_AUTO_FREE char *in_cache = directory_in_cache();
    if (in_cache && make_private(in_cache) && access(in_cache, W_OK) == 0)
        return pg_format("%s", in_cache);
    PG_AUTO_FREE char *in_tmp = directory_in_tmp();
    return make_private(in_tmp) ? pg_format("%s", in_tmp) : NULL;
}

static struct pg_error *write_library(const char *path, struct pg_str library)
{
    PG_AUTO_FREE pg_buffer present = {0};
    if (access(path, F_OK) == 0) {
        PG_TRY(pg_input_load(path, &present));
        if (pg_str_equal(pg_buffer_str(&present), library))
            return NULL;
    }
    PG_CLEANUP(pg_draft_close) struct pg_draft draft = {0};
    PG_TRY(pg_draft_open(&draft, path));
    int failure = pg_draft_write_at(&draft, 0, library);
    return failure ? pg_error_system(failure, "write", path) : pg_draft_publish(&draft, library.size);
}

/* Leaves *ret NULL if the directory is of no use. LD_PRELOAD cannot name a path with a blank, a colon or a "$". */
static struct pg_error *install_in(const char *directory, struct pg_str library, char **ret)
{
    struct statvfs mount;
    if (strpbrk(directory, " \t\n:$") || !make_private(directory) || statvfs(directory, &mount) != 0 ||
        (mount.f_flag & ST_NOEXEC))
        return NULL;
    PG_AUTO_FREE char *path = pg_format("%s/hook-%016" PRIx64 ".so", directory, pg_str_hash(library));
    struct pg_error *error = write_library(path, library);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    if (!error)
        *ret = pg_format("%s", path);
    pg_error_destroy(error);
    return NULL;
}

/* A daemon that the build starts keeps LD_PRELOAD for as long as it lives, and passes it on. So the library stays in
 * the user's cache, under a name that its contents decide. It is kept in memory only if no directory can hold it. */
static struct pg_error *install_library(struct pg_hooked *hooked, char **ret)
{
    struct pg_str library = {(const char *)pg_build_hook, pg_build_hook_size};
    PG_AUTO_FREE char *in_cache = directory_in_cache();
    PG_AUTO_FREE char *in_tmp = directory_in_tmp();
    if (in_cache)
        PG_TRY(install_in(in_cache, library, ret));
    if (!*ret)
        PG_TRY(install_in(in_tmp, library, ret));
    if (*ret)
        return NULL;
    PG_TRY(pg_memory_file_create(&hooked->library, library));
    *ret = pg_format("%s", hooked->library.path);
    return NULL;
}

static void put_setting(pg_buffer *out, enum pg_hook_setting kind, const char *value)
{
    pg_buffer_printf(out, "%c%s%c", kind, value, '\0');
}

static void put_renamed_flag(pg_buffer *out, uint32_t minor, const char *old_name, const char *new_name)
{
    if (strcmp(old_name, new_name) != 0)
        pg_buffer_printf(out, "%c%" PRIu32 " %s %s%c", PG_HOOK_RENAMED_FLAG, minor, old_name, new_name, '\0');
}

static bool has_flag(const pg_words *flags, const char *start)
{
    PG_EACH (flag, flags)
        if (pg_str_starts(pg_str_of(*flag), start))
            return true;
    return false;
}

/* Nothing reads the probes of a stripped build that has used its profile. */
static bool strips_probes(const struct pg_build_flags *flags)
{
    const struct pg_compiler_flags *clang = pg_compiler_flags((struct pg_producer){PG_COMPILER_CLANG, 0, 0});
    const pg_words *added = &flags->added[PG_COMPILER_CLANG];
    return !flags->keep_symbols && has_flag(added, clang->probes[0]) && has_flag(added, clang->use_profile);
}

static void put_settings(pg_buffer *out, const struct pg_hooked *hooked, const struct pg_build_flags *flags)
{
    static const char kinds[] = {[PG_COMPILER_CLANG] = PG_HOOK_CLANG_FLAG,
                                 [PG_COMPILER_GCC] = PG_HOOK_GCC_FLAG,
                                 [PG_COMPILER_RUSTC] = PG_HOOK_RUSTC_FLAG};
    put_setting(out, PG_HOOK_LOG_PATH, hooked->log.path);
    if (hooked->copies)
        pg_buffer_printf(out, "%c/proc/%d/fd/%d%c", PG_HOOK_COPIES_PATH, (int)getpid(), fileno(hooked->copies), '\0');
    if (flags->keep_symbols)
        put_setting(out, PG_HOOK_KEEP_SYMBOLS, "");
    if (flags->removes_probes)
        put_setting(out, PG_HOOK_REMOVE_PROBES, "");
    if (strips_probes(flags))
        put_setting(out, PG_HOOK_STRIP_PROBES, "");
    for (size_t i = PG_COMPILER_CLANG; i < PG_COMPILER_COUNT; i++)
        PG_EACH (flag, &flags->added[i])
            put_setting(out, (enum pg_hook_setting)kinds[i], *flag);
    PG_EACH (variant, &flags->variants) {
        pg_buffer_printf(out, "%c%c %" PRIu32 " %u%c", PG_HOOK_VARIANT, kinds[variant->compiler], variant->since,
                         variant->facts, '\0');
        PG_EACH (flag, &variant->flags)
            put_setting(out, PG_HOOK_VARIANT_FLAG, *flag);
    }
    PG_EACH (source, &flags->excluded)
        put_setting(out, PG_HOOK_EXCLUDED, *source);
    const struct pg_compiler_flags *row = pg_compiler_flags((struct pg_producer){PG_COMPILER_RUSTC, 0, 0});
    for (const struct pg_compiler_flags *next; (next = pg_compiler_flags_after(row)); row = next) {
        put_renamed_flag(out, next->since.minor, row->lines[0], next->lines[0]);
        put_renamed_flag(out, next->since.minor, row->use_profile, next->use_profile);
    }
}

/* Each variable ends in a NUL. */
static void put_variables(pg_buffer *out, const char *library, const char *settings, const struct stat *facts)
{
    pg_buffer_printf(out, PG_HOOK_VARIABLE "=%s %ju:%ju%c", settings, (uintmax_t)facts->st_dev,
                     (uintmax_t)facts->st_ino, '\0');
    pg_buffer_printf(out, "LD_PRELOAD=%s %s%c", getenv("LD_PRELOAD") ?: "", library, '\0');

    /* The hook gives AddressSanitizer this default too, but a program's own defaults replace the hook's. */
    pg_buffer_printf(out, "ASAN_OPTIONS=%s:verify_asan_link_order=0%c", getenv("ASAN_OPTIONS") ?: "", '\0');

    /* The hook cannot bypass an sccache that is statically linked. sccache takes these two variables into its keys, for
     * C and for Rust, so with a new value it finds nothing, and stores nothing that another build will find. */
    uint64_t now = pg_now();
    pg_buffer_printf(out, "SCCACHE_C_CUSTOM_CACHE_BUSTER=profgen-%d-%" PRIx64 "%c", (int)getpid(), now, '\0');
    pg_buffer_printf(out, "CARGO_PROFGEN_BUILD=%d-%" PRIx64 "%c", (int)getpid(), now, '\0');
    pg_buffer_printf(out, "CCACHE_DISABLE=1%c", '\0');
}

struct pg_error *pg_hooked_begin(struct pg_hooked *hooked, const struct pg_build_flags *flags)
{
    hooked->library.descriptor = hooked->settings.descriptor = hooked->log.descriptor = -1;
    PG_AUTO_FREE char *library = NULL;
    PG_TRY(install_library(hooked, &library));
    PG_TRY(pg_memory_file_create(&hooked->log, (struct pg_str){0}));
    if (flags->saves_unstripped) {
        hooked->copies = tmpfile();
        if (!hooked->copies)
            return pg_error_system(errno, "create", "a temporary file");
        fcntl(fileno(hooked->copies), F_SETFD, FD_CLOEXEC);
    }
    PG_AUTO_FREE pg_buffer settings = {0};
    put_settings(&settings, hooked, flags);
    if (flags->links_agent) {
        pg_vec_push(&settings, PG_HOOK_STATIC_LINK_FLAG);
        PG_TRY(pg_agent_put_link_flag(&settings));
        pg_vec_push(&settings, '\0');
    }
    if (flags->is_countable && pg_rare_is_available()) {
        PG_AUTO_FREE pg_buffer flag = {0};
        PG_TRY(pg_rare_put_link_flag(&flag));
        pg_buffer_printf(&settings, "%c%.*s%c%c-Clink-arg=%.*s%c", PG_HOOK_COUNTING_FLAG,
                         PG_STR_ARGS(pg_buffer_str(&flag)), '\0', PG_HOOK_RUSTC_COUNTING_FLAG,
                         PG_STR_ARGS(pg_buffer_str(&flag)), '\0');
    }
    PG_TRY(pg_memory_file_create(&hooked->settings, pg_buffer_str(&settings)));
    struct stat facts;
    if (fstat(hooked->settings.descriptor, &facts) != 0)
        return pg_error_system(errno, "read", "a file in memory");

    pg_buffer *text = &hooked->variables;
    put_variables(text, library, hooked->settings.path, &facts);

    /* The hook does not read this variable. It shows a build script, or a log of the environment, what is added. */
    pg_buffer_text(text, "PROFGEN_ADDED_FLAGS=");
    for (size_t i = PG_COMPILER_CLANG; i < PG_COMPILER_COUNT; i++)
        PG_EACH (flag, &flags->added[i])
            pg_buffer_printf(text, " %s", *flag);
    pg_vec_push(text, '\0');
    if (flags->logs_programs)
        pg_buffer_printf(text, PG_HOOK_LOG_PROGRAMS "=1%c", '\0');
    for (const char *at = text->items; at < text->items + text->count; at += strlen(at) + 1)
        pg_vec_push(&hooked->environment, at);
    pg_vec_push(&hooked->environment, NULL);
    return NULL;
}

void pg_hooked_deinit(struct pg_hooked *hooked)
{
    struct pg_memory_file *files[] = {&hooked->settings, &hooked->log, &hooked->library};
    for (size_t i = 0; i < PG_LENGTH(files); i++)
        if (*files[i]->path)
            pg_memory_file_close(files[i]);
    pg_fclose(&hooked->copies);
    free((void *)hooked->environment.items);
    free(hooked->variables.items);
    *hooked = (struct pg_hooked){0};
}
