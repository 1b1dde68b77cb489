/* The process that the hook has stopped before its main function, and what the hook can do with it. */
#pragma once

#include "argv.h"
#include "protocol.h"

struct pg_hook_tool {
    char program[PATH_MAX];
    enum pg_hook_syntax syntax;
    struct pg_hook_argv given;    /* the whole argv */
    struct pg_hook_argv expanded; /* the same with the contents of its response files; may be edited in place */
    bool is_edited;               /* so `given` is out of date */
    struct pg_hook_argv settings;
};

/* Returns false if the process belongs to no build that is still running. */
bool pg_hook_load_settings(struct pg_hook_tool *tool);

/* The same, and it also reads the argv. */
bool pg_hook_tool_open(struct pg_hook_tool *tool);
void pg_hook_tool_close(struct pg_hook_tool *tool);

/* The string of the first such setting, or NULL. */
const char *pg_hook_setting(const struct pg_hook_tool *tool, enum pg_hook_setting kind);

/* A new array with the strings of all such settings, which ends in NULL and has room for one more string. */
char **pg_hook_settings(const struct pg_hook_tool *tool, enum pg_hook_setting kind);

/* Returns false if the result would be too long. */
bool pg_hook_absolute_path(const char *path, char ret[PATH_MAX]);

/* The whole argv, with any edits. If it had response files, it still has, since it may be too long without them. */
char **pg_hook_tool_argv(struct pg_hook_tool *tool);

/* Replaces the process with a program, which is looked for on the PATH unless it has a slash. */
_Noreturn void pg_hook_exec(const char *program, char **argv);

/* Runs a program and returns its exit status, which is 127 if it cannot be started. If `output` is given, it gets the
 * standard output, and standard error is discarded. */
int pg_hook_run(const char *program, char **argv, struct pg_hook_argv *output);

/* Prints what could not be done, with errno's message, and ends the process. */
_Noreturn void pg_hook_fail(const char *what);
