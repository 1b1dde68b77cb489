#include "argument.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#define LLVM_BITCODE_MAGIC "BC\xc0\xde"

const char pg_hook_c_options[] =
    "-o --output -x -l -D -U -I -L -B -T -u -z -e -MF -MT -MQ -MJ -include -include-pch -imacros -isystem -iquote "
    "-idirafter -isysroot -iprefix -Xlinker -Xclang -Xassembler -Xpreprocessor -mllvm -target -specs --param --sysroot "
    "--config -dumpbase -dumpbase-ext -dumpdir -aux-info --serialize-diagnostics";
const char pg_hook_rustc_options[] =
    "-o -C -Z -L -l -A -W -D -F --codegen --crate-name --crate-type --out-dir --extern --cfg --check-cfg --edition "
    "--emit --target --sysroot --cap-lints --remap-path-prefix --print";

bool pg_hook_next_argument(char ***argv, const char *options_with_values, struct pg_hook_argument *ret)
{
    const char *text = **argv;
    if (!text)
        return false;
    ++*argv;
    *ret = (struct pg_hook_argument){.value = text};
    if (*text != '-')
        return true;
    bool is_apart = pg_hook_is_one_of(text, options_with_values), is_long = text[1] == '-';
    size_t size = is_apart ? strlen(text) : is_long ? strcspn(text, "=") : strnlen(text, 2);
    snprintf(ret->name, sizeof ret->name, "%.*s", (int)size, text);
    if (is_apart)
        ret->value = **argv ? *(*argv)++ : "";
    else if (text[size] && pg_hook_is_one_of(ret->name, options_with_values))
        ret->value = text + size + is_long;
    else
        *ret->name = '\0';
    return true;
}

bool pg_hook_is_operand(const struct pg_hook_argument *argument)
{
    return !*argument->name && (*argument->value != '-' || !argument->value[1]);
}

bool pg_hook_has_extension(const char *path, const char *list)
{
    const char *dot = strrchr(path, '.');
    return dot && pg_hook_is_one_of(dot + 1, list);
}

const char *pg_hook_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *pg_hook_tool_name(const char *path, char buffer[PATH_MAX])
{
    snprintf(buffer, PATH_MAX, "%s", pg_hook_base_name(path));
    for (char *dash; (dash = strrchr(buffer, '-')); *dash = '\0')
        if (dash[1] < '0' || dash[1] > '9')
            return dash + 1;
    return buffer;
}

bool pg_hook_is_object(const char *path)
{
    if (pg_hook_has_extension(path, "o a"))
        return true;
    struct stat facts;
    int file = pg_hook_stat(path, &facts) && S_ISREG(facts.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    Elf64_Ehdr header;
    bool is_read = read(file, &header, sizeof header) == sizeof header;
    close(file);
    bool is_relocatable = is_read && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_REL;
    return is_relocatable || (is_read && memcmp(header.e_ident, LLVM_BITCODE_MAGIC, strlen(LLVM_BITCODE_MAGIC)) == 0);
}

enum pg_hook_input pg_hook_input_of(const struct pg_hook_argument *argument, const char *language)
{
    const char *path = argument->value;
    if (!pg_hook_is_operand(argument) || *path == '@')
        return strcmp(argument->name, "-Xlinker") == 0 && pg_hook_has_extension(path, "o a") ? PG_INPUT_OBJECT
                                                                                             : PG_INPUT_NONE;
    if (strcmp(language, "none") != 0)
        return strstr(language, "assembler") ? PG_INPUT_ASSEMBLY
               : strstr(language, "header")  ? PG_INPUT_HEADER
                                             : PG_INPUT_SOURCE;
    if (pg_hook_has_extension(path,
                              "c cc cp cpp cxx c++ C CPP cppm i ii m mm M f for f90 f95 f03 f08 F F90 F95 F03 F08"))
        return PG_INPUT_SOURCE;
    if (pg_hook_has_extension(path, "h hh hpp hxx h++ H"))
        return PG_INPUT_HEADER;
    return pg_hook_has_extension(path, "s S sx") ? PG_INPUT_ASSEMBLY
           : pg_hook_is_object(path)             ? PG_INPUT_OBJECT
                                                 : PG_INPUT_NONE;
}

bool pg_hook_is_rust_source(const struct pg_hook_argument *argument)
{
    struct stat facts;
    const char *path = argument->value;
    return pg_hook_is_operand(argument) && (pg_hook_has_extension(path, "rs") || strcmp(path, "-") == 0 ||
                                            (pg_hook_stat(path, &facts) && S_ISREG(facts.st_mode)));
}

const char *pg_hook_codegen_value(const struct pg_hook_argument *argument, const char *name)
{
    bool is_set = pg_hook_is_one_of(argument->name, "-C --codegen") && pg_hook_starts_with(argument->value, name) &&
                  argument->value[strlen(name)] == '=';
    return is_set ? argument->value + strlen(name) + 1 : NULL;
}
