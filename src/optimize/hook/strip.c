#include "strip.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "command_line.h"

#define REMOVE_PROBES "--remove-section=.pseudo_probe", "--remove-section=.pseudo_probe_desc"

/* Returns a descriptor if the file is a program or a shared library, and otherwise -1. */
static int open_binary(const char *path, uint64_t *size)
{
    struct stat facts;
    Elf64_Ehdr header;
    int file = pg_hook_stat(path, &facts) && S_ISREG(facts.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return -1;
    *size = (uint64_t)facts.st_size;
    if (pread(file, &header, sizeof header, 0) == sizeof header && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
        (header.e_type == ET_EXEC || header.e_type == ET_DYN))
        return file;
    close(file);
    return -1;
}

static bool append_copy(int copies, int binary, const struct pg_hook_copy *header)
{
    ssize_t sent = write(copies, header, sizeof *header) == sizeof *header;
    for (uint64_t left = header->size; left && sent > 0; left -= (uint64_t)sent)
        sent = sendfile(copies, binary, NULL, left);
    return sent > 0;
}

/* The build goes on if there is no room for the copy. The check then has only the stripped binary. */
static void save_copy(const struct pg_hook_tool *tool, const char *input, const char *output)
{
    const char *path = pg_hook_setting(tool, PG_HOOK_COPIES_PATH);
    struct pg_hook_copy header = {0};
    int binary = path && pg_hook_absolute_path(output, header.path) ? open_binary(input, &header.size) : -1;
    if (binary < 0)
        return;
    int copies = open(path, O_WRONLY | O_CLOEXEC);
    if (copies >= 0) {
        off_t start = flock(copies, LOCK_EX) == 0 ? lseek(copies, 0, SEEK_END) : -1;
        if (start >= 0 && !append_copy(copies, binary, &header) && ftruncate(copies, start) != 0)
            pg_hook_fail("discard half a copy of a binary");
        close(copies);
    }
    close(binary);
}

static _Noreturn void keep_symbols(struct pg_hook_tool *tool, bool is_objcopy, char *input, const char *output)
{
    if (is_objcopy) {
        pg_hook_drop_objcopy_stripping(tool->expanded.items + 1);
        tool->is_edited = true;
        pg_hook_exec(tool->program, pg_hook_tool_argv(tool));
    }
    struct stat from, to;
    if (!output || (pg_hook_stat(input, &from) && pg_hook_stat(output, &to) && from.st_dev == to.st_dev &&
                    from.st_ino == to.st_ino))
        _exit(0);
    pg_hook_exec("cp", (char *[]){"cp", "-f", "--", input, (char *)output, NULL});
}

void pg_hook_strip(struct pg_hook_tool *tool, bool is_objcopy)
{
    char **inputs = (char **)calloc(tool->expanded.count, sizeof *inputs);
    if (!inputs)
        pg_hook_fail("read the arguments of strip");
    struct pg_strip_call call = pg_hook_read_strip_call(tool->expanded.items + 1, is_objcopy, inputs);
    if (call.strips)
        unsetenv(PG_HOOK_VARIABLE);
    if (call.strips && pg_hook_setting(tool, PG_HOOK_KEEP_SYMBOLS))
        keep_symbols(tool, is_objcopy, inputs[0], call.output);
    for (size_t i = 0; call.strips && i < call.input_count; i++)
        save_copy(tool, inputs[i], call.output ?: inputs[i]);
    free((void *)inputs);
    if (!call.strips || !pg_hook_setting(tool, PG_HOOK_STRIP_PROBES))
        return;
    char **argv = pg_hook_add_flags(tool->given.items, (char *[]){REMOVE_PROBES, NULL}, &(struct pg_compiler_call){0});
    if (!argv)
        pg_hook_fail("add options to strip");
    pg_hook_exec(tool->program, argv);
}

void pg_hook_link_without_probes(const struct pg_hook_tool *tool, char **argv, const char *output)
{
    int status = pg_hook_run(tool->program, argv, NULL);
    if (status)
        _exit(status);
    save_copy(tool, output, output);

    /* The objcopy beside clang knows all of clang's targets, but distributions package it apart. */
    char beside[PATH_MAX + 16], path[PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s/llvm-objcopy", (int)(strrchr(tool->program, '/') - tool->program),
             tool->program);
    char *objcopy = access(beside, X_OK) == 0 ? beside : "objcopy";
    if (pg_hook_absolute_path(output, path) &&
        pg_hook_run(objcopy, (char *[]){objcopy, REMOVE_PROBES, path, NULL}, NULL))
        fprintf(stderr, "profgen: %s could not remove the pseudo-probes from %s\n", objcopy, output);
    _exit(0);
}

void pg_hook_linker(struct pg_hook_tool *tool)
{
    const char *output;
    tool->is_edited = pg_hook_drop_linker_stripping(tool->expanded.items + 1, &output);
    if (!tool->is_edited)
        return;
    unsetenv(PG_HOOK_VARIABLE);
    if (pg_hook_setting(tool, PG_HOOK_KEEP_SYMBOLS))
        pg_hook_exec(tool->program, pg_hook_tool_argv(tool));
    if (pg_hook_setting(tool, PG_HOOK_STRIP_PROBES))
        pg_hook_link_without_probes(tool, tool->given.items, output);
}
