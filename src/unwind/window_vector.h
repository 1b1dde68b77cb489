/* Translating addresses with the host's vector instructions. */
#pragma once

#include "unwind/window.h"

/* Does what pg_window_translate does for as many of the first addresses as suit the instructions, and returns their
 * number, which may be 0. Sets *any_inside if one of them is inside the window. */
size_t pg_window_translate_vectors(struct pg_window window, const void *addresses, size_t count, void *ret,
                                   bool *any_inside);
