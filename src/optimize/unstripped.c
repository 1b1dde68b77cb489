#include "optimize/unstripped.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "optimize/transaction/files.h"

struct stored_copy {
    off_t offset; /* 0 if there is no copy */
    uint64_t size;
};

/* The first copy of a binary has the most in it. A build may copy or link a binary after stripping it, as cargo
 * does, so a copy fits if its file has the same bytes. Failing that, one with the binary's name will do. */
static struct stored_copy find_copy(int copies, const char *binary)
{
    PG_AUTO_FREE char *wanted = pg_real_path(binary);
    struct stored_copy namesake = {0};
    struct pg_hook_copy header;
    for (off_t at = 0; wanted && pread(copies, &header, sizeof header, at) == sizeof header; at += (off_t)header.size) {
        at += (off_t)sizeof header;
        header.path[sizeof header.path - 1] = '\0';
        PG_AUTO_FREE char *path = pg_real_path(header.path);
        if (path && (strcmp(path, wanted) == 0 || pg_files_are_equal(path, wanted)))
            return (struct stored_copy){at, header.size};
        if (!namesake.offset &&
            pg_str_equal(pg_str_base_name(pg_str_of(header.path)), pg_str_base_name(pg_str_of(wanted))))
            namesake = (struct stored_copy){at, header.size};
    }
    return namesake;
}

static struct pg_error *extract(int copies, struct stored_copy copy, struct pg_memory_file *ret)
{
    PG_TRY(pg_memory_file_create(ret, (struct pg_str){0}));
    for (ssize_t sent; copy.size; copy.size -= (uint64_t)sent)
        if ((sent = sendfile(ret->descriptor, copies, &copy.offset, copy.size)) <= 0)
            return pg_error_system(sent ? errno : EIO, "read", "the copy of a stripped binary");
    return NULL;
}

struct pg_error *pg_open_unstripped(const struct pg_build *build, const char *binary, struct pg_memory_file *ret)
{
    struct stored_copy copy = build->copies ? find_copy(fileno(build->copies), binary) : (struct stored_copy){0};
    return copy.offset ? extract(fileno(build->copies), copy, ret) : NULL;
}

typedef PG_VEC(struct pg_memory_file) memory_files;

static void close_files(memory_files *files)
{
    PG_EACH (file, files)
        pg_memory_file_close(file);
    free(files->items);
}

struct pg_error *pg_check_build(const struct pg_build *build, const struct pg_check_request *request,
                                struct pg_check *ret)
{
    PG_CLEANUP(close_files) memory_files files = {0};
    PG_AUTO_FREE pg_words paths = {0};
    pg_vec_reserve(&files, request->binary_count);
    pg_vec_append(&paths, request->binaries, request->binary_count);
    PG_EACH (path, &paths) {
        pg_vec_push(&files, (struct pg_memory_file){.descriptor = -1});
        PG_TRY(pg_open_unstripped(build, *path, &pg_vec_last(&files)));
        *path = pg_vec_last(&files).descriptor < 0 ? *path : pg_vec_last(&files).path;
    }
    struct pg_check_request of_copies = *request;
    of_copies.binaries = paths.items;
    return pg_check_profile(&of_copies, ret);
}
