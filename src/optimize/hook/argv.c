#include "argv.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BLANKS " \t\n\r\f\v"

/* A response file can name itself. The compilers refuse that, so the hook only has to come to an end. */
enum { MOST_RESPONSE_FILES = 2000, DEEPEST_RESPONSE_FILE = 32 };

bool pg_hook_is_one_of(const char *argument, const char *list)
{
    size_t size = strlen(argument);
    for (const char *at = list; size && !strchr(argument, ' ') && (at = strstr(at, argument)); at++)
        if ((at == list || at[-1] == ' ') && (at[size] == ' ' || !at[size]))
            return true;
    return false;
}

bool pg_hook_stat(const char *path, struct stat *ret)
{
    return syscall(SYS_newfstatat, AT_FDCWD, path, ret, 0) == 0;
}

void pg_hook_argv_deinit(struct pg_hook_argv *argv)
{
    free((void *)argv->items);
    free(argv->text);
    *argv = (struct pg_hook_argv){0};
}

/* Closes the stream that filled `text`, which also ends the text with a NUL, and points the items into the text. */
static bool finish(struct pg_hook_argv *argv, FILE *stream)
{
    bool has_failed = ferror(stream);
    if (fclose(stream) != 0 || has_failed)
        return false;
    for (size_t at = 0; at < argv->size; at += strlen(argv->text + at) + 1)
        argv->count++;
    argv->items = (char **)calloc(argv->count + 1, sizeof *argv->items);
    for (size_t i = 0, at = 0; argv->items && i < argv->count; i++, at += strlen(argv->text + at) + 1)
        argv->items[i] = argv->text + at;
    return argv->items != NULL;
}

bool pg_hook_argv_load(const char *path, struct pg_hook_argv *ret)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    FILE *out = open_memstream(&ret->text, &ret->size);
    char block[4096];
    ssize_t size = 0;
    while (out && (size = read(file, block, sizeof block)) > 0)
        fwrite(block, 1, (size_t)size, out);
    close(file);
    return out && finish(ret, out) && !size;
}

void pg_hook_split_response(const char *text, enum pg_hook_syntax syntax, FILE *out)
{
    while (syntax == PG_HOOK_LINES && *text) {
        size_t size = strcspn(text, "\n");
        fwrite(text, 1, size - (size && text[size - 1] == '\r'), out);
        fputc('\0', out);
        text += size + (text[size] != '\0');
    }
    while (*(text += strspn(text, BLANKS))) {
        for (char quote = 0; *text && (quote || !strchr(BLANKS, *text)); text++) {
            if (*text == '\\' && text[1])
                fputc(*++text, out);
            else if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                fputc(*text, out);
        }
        fputc('\0', out);
    }
}

void pg_hook_write_response(char *const *argv, enum pg_hook_syntax syntax, FILE *out)
{
    const char *quote = syntax == PG_HOOK_QUOTED ? "\"" : "";
    for (; *argv; argv++) {
        fputs(quote, out);
        for (const char *at = *argv; *at; at++) {
            if (*quote && (*at == '"' || *at == '\\'))
                fputc('\\', out);
            fputc(*at, out);
        }
        fprintf(out, "%s\n", quote);
    }
}

static bool read_response(const char *path, enum pg_hook_syntax syntax, struct pg_hook_argv *ret)
{
    struct stat facts;
    struct pg_hook_argv file = {0};
    bool is_read = pg_hook_stat(path, &facts) && S_ISREG(facts.st_mode) && pg_hook_argv_load(path, &file);
    FILE *out = is_read ? open_memstream(&ret->text, &ret->size) : NULL;
    if (out)
        pg_hook_split_response(file.text, syntax, out);
    pg_hook_argv_deinit(&file);
    return out && finish(ret, out);
}

static void expand(char *const *argv, enum pg_hook_syntax syntax, int depth, int *files, FILE *out)
{
    for (; *argv; argv++) {
        struct pg_hook_argv inner = {0};
        bool may_nest = depth < (syntax == PG_HOOK_LINES ? 1 : DEEPEST_RESPONSE_FILE) && *files < MOST_RESPONSE_FILES;
        if (**argv == '@' && may_nest && read_response(*argv + 1, syntax, &inner)) {
            ++*files;
            expand(inner.items, syntax, depth + 1, files, out);
        } else {
            fwrite(*argv, 1, strlen(*argv) + 1, out);
        }
        pg_hook_argv_deinit(&inner);
    }
}

bool pg_hook_argv_expand(char *const *argv, enum pg_hook_syntax syntax, struct pg_hook_argv *ret)
{
    FILE *out = open_memstream(&ret->text, &ret->size);
    if (!out)
        return false;
    int files = 0;
    expand(argv, syntax, 0, &files, out);
    ret->used_response_file = files > 0;
    return finish(ret, out);
}
