#include "os/overwrite.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/str_set.h"
#include "os/path.h"

/* A regular file or, for one that does not exist yet, its directory and its name there. */
struct identity {
    bool known;
    dev_t device;
    ino_t inode;
    char new_name[NAME_MAX + 1];
    struct timespec modified;
};

struct input {
    struct input *next;
    dev_t device;
    ino_t inode;
    struct timespec modified;
    bool may_be_updated;
    char path[];
};

struct output {
    const char *name;
    struct identity identity;
    bool appends; /* it is written through an open descriptor, and not replaced */
};

static bool protecting;

/* Lists of inputs, by a hash of their inodes, since thousands of outputs may be checked against thousands of inputs. */
enum { BUCKET_BITS = 12 };
static _Atomic(struct input *) inputs[1 << BUCKET_BITS];

static _Atomic(struct input *) *bucket_of(const struct identity *identity)
{
    return &inputs[identity->inode * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static bool is_standard(const char *path)
{
    return strcmp(path, "-") == 0;
}

static struct identity identify_existing(const char *path, int standard_descriptor)
{
    struct stat status;
    if ((is_standard(path) ? fstat(standard_descriptor, &status) : stat(path, &status)) != 0 ||
        !S_ISREG(status.st_mode))
        return (struct identity){0};
    return (struct identity){true, status.st_dev, status.st_ino, "", status.st_mtim};
}

static struct identity identify_new(const char *path)
{
    PG_AUTO_FREE char *directory = pg_format("%.*s.", pg_directory_length(path), path);
    struct stat status;
    if (stat(directory, &status) != 0)
        return (struct identity){0};
    struct identity identity = {true, status.st_dev, status.st_ino, "", {0}};
    snprintf(identity.new_name, sizeof identity.new_name, "%s", path + pg_directory_length(path));
    return identity;
}

static struct output describe_output(const char *path)
{
    if (is_standard(path))
        return (struct output){"standard output", identify_existing(path, STDOUT_FILENO), true};
    PG_AUTO_FREE char *target = pg_follow_links(path);
    bool is_new = target && access(target, F_OK) != 0;
    return (struct output){path, is_new ? identify_new(target) : identify_existing(path, STDOUT_FILENO), !target};
}

static bool is_same(const struct identity *a, const struct identity *b)
{
    return a->known && b->known && a->device == b->device && a->inode == b->inode &&
           strcmp(a->new_name, b->new_name) == 0;
}

void pg_overwrite_protect_inputs(void)
{
    protecting = true;
}

void pg_overwrite_note_input(const char *path)
{
    if (!protecting || !path)
        return;
    struct identity identity = identify_existing(path, STDIN_FILENO);
    if (!identity.known)
        return;
    struct input *input = pg_alloc(1, sizeof *input + strlen(path) + 1);
    input->device = identity.device;
    input->inode = identity.inode;
    input->modified = identity.modified;
    memcpy(input->path, path, strlen(path) + 1);
    input->next = *bucket_of(&identity);
    while (!atomic_compare_exchange_weak(bucket_of(&identity), &input->next, input))
        continue;
}

void pg_overwrite_allow_update(const char *path)
{
    struct identity identity = identify_existing(path, STDIN_FILENO);
    for (struct input *input = *bucket_of(&identity); input; input = input->next)
        input->may_be_updated |= strcmp(input->path, path) == 0;
}

/* Whether the file that now has the input's inode is that input. A build can delete an input, and the file system then
 * gives its inode to a new file. The path alone does not tell, since one under /proc vanishes with its process. */
static bool is_still_input(const struct input *input, const struct identity *file)
{
    if (file->modified.tv_sec == input->modified.tv_sec && file->modified.tv_nsec == input->modified.tv_nsec)
        return true;
    struct identity now = identify_existing(input->path, STDIN_FILENO);
    return now.known && now.device == input->device && now.inode == input->inode;
}

static struct pg_error *check_against_inputs(const struct output *output)
{
    const char *advice = "choose another name for the output";
    for (const struct input *input = *bucket_of(&output->identity); input && output->identity.known;
         input = input->next) {
        if (input->device != output->identity.device || input->inode != output->identity.inode ||
            (input->may_be_updated && !output->appends) || !is_still_input(input, &output->identity))
            continue;
        if (strcmp(input->path, output->name) == 0)
            return pg_error_new(PG_ERROR_USAGE, "%s is an input, and would be overwritten\n%s", output->name, advice);
        return pg_error_new(PG_ERROR_USAGE, "%s is an input, and would be overwritten\nit is the same file as %s; %s",
                            output->name, is_standard(input->path) ? "standard input" : input->path, advice);
    }
    return NULL;
}

struct pg_error *pg_overwrite_check(const char *const *outputs, size_t count)
{
    PG_AUTO_FREE struct output *first_by_file = pg_alloc(count + 1, sizeof *first_by_file);
    PG_CLEANUP(pg_str_set_deinit) struct pg_str_set files = {0};
    for (size_t i = 0; i < count; i++) {
        struct output output = outputs[i] ? describe_output(outputs[i]) : (struct output){0};
        if (!output.identity.known)
            continue;
        PG_TRY(check_against_inputs(&output));
        if (count == 1)
            break;
        const struct identity *identity = &output.identity;
        PG_AUTO_FREE char *key =
            pg_format("%ju %ju %s", (uintmax_t)identity->device, (uintmax_t)identity->inode, identity->new_name);
        struct output *first = &first_by_file[pg_str_set_intern(&files, pg_str_of(key))];
        if (!first->name)
            *first = output;
        else if (!first->appends || !output.appends)
            return pg_error_new(PG_ERROR_USAGE,
                                "two outputs, %s and %s, both name the same file\ngive each output a file of its own",
                                first->name, output.name);
    }
    return NULL;
}

bool pg_overwrite_would_change(const char *output, const char *input)
{
    struct identity written = identify_existing(output, STDOUT_FILENO), read = identify_existing(input, STDIN_FILENO);
    return is_same(&written, &read);
}
