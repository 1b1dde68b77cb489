#include "strip.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "added_flags.h"
#include "strip_options.h"

/* clang's statistics of the profile's fit are there for the check, like the probes. */
#define REMOVE_PROBES                                                                                                  \
    "--remove-section=.pseudo_probe", "--remove-section=.pseudo_probe_desc", "--remove-section=.llvm_stats"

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

/* Also true if the file's section names cannot be read, as in a 32-bit file. */
static bool may_have_section(int file, const char *prefix)
{
    Elf64_Ehdr header;
    Elf64_Shdr table;
    char names[1 << 16];
    if (pread(file, &header, sizeof header, 0) != sizeof header || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        pread(file, &table, sizeof table, (off_t)(header.e_shoff + header.e_shstrndx * sizeof table)) != sizeof table ||
        table.sh_size > sizeof names ||
        pread(file, names, table.sh_size, (off_t)table.sh_offset) != (ssize_t)table.sh_size)
        return true;
    return memmem(names, table.sh_size, prefix, strlen(prefix));
}

void pg_hook_link_without_probes(const struct pg_hook_tool *tool, char **argv, const char *output)
{
    int status = pg_hook_run(tool->program, argv, NULL);
    if (status)
        _exit(status);

    /* The result of a partial link keeps its probes for the check of the final one. A binary that has its debug
     * information and no probes stays as the flags made it. */
    uint64_t size;
    int binary = open_binary(output, &size);
    if (binary < 0 || !(may_have_section(binary, ".pseudo_probe") ||
                        (may_have_section(binary, ".llvm_stats") && !may_have_section(binary, ".debug_line"))))
        _exit(0);
    close(binary);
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

/* Whether an argument names a pipe or the standard input, which only one run could read. */
static bool reads_pipe(char **argv)
{
    for (struct stat facts; *argv; argv++)
        if (strcmp(*argv, "-") == 0 || (pg_hook_stat(*argv + (**argv == '@'), &facts) && S_ISFIFO(facts.st_mode)))
            return true;
    return false;
}

/* A linker that is only asked for its version or help has no input, and leaves an older a.out alone. */
static bool has_input(char **argv)
{
    for (; *argv; argv++)
        if (**argv != '-' || pg_hook_starts_with(*argv, "-l"))
            return true;
    return false;
}

/* The expanded argv has lost the options that strip. Stripping its result with another tool would save a link, but
 * would not give the bytes that the project's own link gives. */
static void link_for_copy(struct pg_hook_tool *tool, const char *output)
{
    struct pg_hook_argv said = {0};
    if (pg_hook_setting(tool, PG_HOOK_COPIES_PATH) && !reads_pipe(tool->expanded.items + 1) &&
        pg_hook_run(tool->program, pg_hook_tool_argv(tool), &said) == 0)
        save_copy(tool, output, output);
    pg_hook_argv_deinit(&said);
}

void pg_hook_save_unstripped_link(struct pg_hook_tool *tool)
{
    const char *output;
    unsetenv(PG_HOOK_VARIABLE);
    tool->is_edited = pg_hook_drop_linker_stripping(tool->expanded.items + 1, &output);
    if (tool->is_edited)
        link_for_copy(tool, output);
}

void pg_hook_linker(struct pg_hook_tool *tool)
{
    const char *output;
    bool strips = pg_hook_drop_linker_stripping(tool->expanded.items + 1, &output);
    bool keeps_symbols = pg_hook_setting(tool, PG_HOOK_KEEP_SYMBOLS) != NULL;
    bool removes_probes =
        pg_hook_setting(tool, PG_HOOK_REMOVE_PROBES) || (strips && pg_hook_setting(tool, PG_HOOK_STRIP_PROBES));
    if ((!strips && !removes_probes) || !has_input(tool->expanded.items + 1))
        return;
    unsetenv(PG_HOOK_VARIABLE);
    tool->is_edited = strips;
    if (strips && !keeps_symbols)
        link_for_copy(tool, output);
    tool->is_edited = strips && keeps_symbols;
    if (removes_probes)
        pg_hook_link_without_probes(tool, pg_hook_tool_argv(tool), output);
    if (tool->is_edited)
        pg_hook_exec(tool->program, pg_hook_tool_argv(tool));
}
