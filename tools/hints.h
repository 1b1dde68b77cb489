/* The lines about options that follow the library's errors and warnings. */
#pragma once

#include "base/hint.h"
#include "base/str.h"

/* Enables the hints about an option that the running command has. Call it before any thread starts. */
void hints_enable(struct pg_str option);

/* NULL if there is no hint, or if the command lacks its option. Needs no memory. */
const char *hint_text(enum pg_hint hint);
