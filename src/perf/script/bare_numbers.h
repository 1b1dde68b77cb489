/* Decides what a line that holds only a decimal number means in a text.
 *
 * In llvm-profgen's aggregated input, the number is the repeat count of the call stack below it. But perf prints a pid,
 * a thread id or a period in the same place, and only a space at the end of the line sets those apart. Editors and
 * scripts trim that space. All samples of a text have the same columns, so its first samples decide for the rest. */
#pragma once

#include "base/str.h"

enum pg_bare_numbers { PG_BARE_COUNTS, PG_BARE_COLUMNS };

/* `start` is the start of the text. *ret_is_settled is false if more of the text could change the answer. */
enum pg_bare_numbers pg_judge_bare_numbers(struct pg_str start, bool *ret_is_settled);
