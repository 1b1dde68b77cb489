/* Running a conversion for a command: its progress bar, its warnings, its files and its summary. */
#pragma once

#include "settings.h"

/* Takes completed settings. Nothing is written until every profile is ready. */
struct pg_error *run_conversion(const struct settings *settings);
