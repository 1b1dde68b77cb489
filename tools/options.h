/* Options in LLVM's style: one dash or two, "=value" or a separate argument, "=0" or "=false" on switches, and @FILE.
 */
#pragma once

#include "base/arena.h"
#include "base/str.h"
#include "base/vec.h"
#include "command.h"

enum option_kind {
    OPTION_SWITCH,
    OPTION_TEXT,
    OPTION_TEXTS,
    OPTION_COUNT,
    OPTION_INTEGER,
    OPTION_REAL,
    OPTION_REFUSAL,
};

struct option {
    const char *names; /* separated by spaces */
    enum option_kind kind;
    void *value;
    bool *given; /* may be NULL */
    const char *refusal;
    pg_words *other_values; /* for a switch, where a value other than true or false goes; or NULL */
};

#define OPTION_KIND(target)                                                                                            \
    _Generic((target),                                                                                                 \
        bool *: OPTION_SWITCH,                                                                                         \
        const char **: OPTION_TEXT,                                                                                    \
        pg_words *: OPTION_TEXTS,                                                                                      \
        uint64_t *: OPTION_COUNT,                                                                                      \
        int64_t *: OPTION_INTEGER,                                                                                     \
        double *: OPTION_REAL)
#define OPTION_NOTED(names, target, given) {names, OPTION_KIND(target), (void *)(target), given, NULL, NULL}
#define OPTION(names, target) OPTION_NOTED(names, target, NULL)
#define OPTION_REFUSED(names, why) {names, OPTION_REFUSAL, NULL, NULL, why, NULL}
#define OPTION_SWITCH_OR_TEXTS(names, target, texts) {names, OPTION_SWITCH, target, NULL, NULL, texts}

/* Where debug information is, for every command that opens a binary. The arguments point to the values. A command that
 * takes a debug file and a package for each of several binaries passes `pg_words` for those two. */
#define DEBUG_INFO_OPTIONS(debug_binary, directory, dwp)                                                               \
    OPTION("debug-binary", debug_binary), OPTION("debug-file-directory", directory), OPTION("dwp", dwp)

/* The same, with the values in a struct pg_binary_options. */
#define BINARY_OPTIONS(options) DEBUG_INFO_OPTIONS(&(options)->debug_binary, &(options)->debug_root, &(options)->dwp)

#define DEBUG_INFO_HELP                                                                                                \
    "Debug information, if it is not in the binary or beside it:\n"                                                    \
    "  --debug-binary=FILE         the binary's separate debug file\n"                                                 \
    "  --debug-file-directory=DIR  where to look for debug files (default: /usr/lib/debug)\n"                          \
    "  --dwp=FILE                  the binary's package of split DWARF (default: BINARY.dwp)\n"

/* The options about sample profiles that every LLVM tool takes from its libraries, and that no command here has. */
#define LLVM_LIBRARY_OPTIONS_REFUSED                                                                                   \
    OPTION_REFUSED("print-options print-all-options",                                                                  \
                   "it prints the options of LLVM's libraries, which profgen does not use"),                           \
        OPTION_REFUSED("profile-summary-contextless",                                                                  \
                       "profgen always adds up a function's contexts for the summary, as LLVM does by default"),       \
        OPTION_REFUSED("fs-discriminator-pass profile-symbol-list-cutoff",                                             \
                       "it makes LLVM ignore a part of a profile, and profgen always reads all of it")

struct command_line {
    pg_words operands;
    bool operand_ends_options; /* set it when the operands are another command */
    struct pg_arena arena;     /* holds the arguments of response files */
};

/* --help and --version print and exit. When an option that takes one value is given several, the last wins, and a note
 * says so unless the command has --quiet and that is set. */
struct pg_error *parse_options(struct command_line *line, char **argv, const struct command *command,
                               const struct option *options, size_t count);
void command_line_deinit(struct command_line *line);

#define AUTO_COMMAND_LINE __attribute__((cleanup(command_line_deinit)))

/* Checks --threads, in which 0 stands for every CPU. */
struct pg_error *thread_count(uint64_t option, unsigned *ret);
