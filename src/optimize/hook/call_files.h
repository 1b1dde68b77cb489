/* Lists the files that a call of a compiler, ar or a copying tool reads and writes. Each argv starts after the
 * program's name. */
#pragma once

#include "compiler_call.h"

/* The path lasts only until the visitor returns. */
typedef void pg_hook_visitor(void *context, enum pg_hook_entry kind, const char *path);

/* Visits the inputs and the outputs of a call. */
void pg_hook_list_files(char **argv, const struct pg_compiler_call *call, pg_hook_visitor *visit, void *context);

/* Visits the files that ar is given. A new archive can hold old objects, which the linker's argv would not show. */
void pg_hook_list_archived(char **argv, pg_hook_visitor *visit, void *context);

/* The tools with which a build delivers its products, by copying or packing them. */
#define PG_HOOK_DELIVERING_TOOLS "cp mv install dpkg-deb tar zip"

/* Visits the arguments that may name what one of those tools writes. The paths may name inputs too, or nothing. */
void pg_hook_list_destinations(const char *tool, char **argv, pg_hook_visitor *visit, void *context);
