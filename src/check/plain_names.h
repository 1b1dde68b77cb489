/* Finds a profile that the compiler will ignore in silence: one that names C++ or Rust functions as the source does,
 * where the compiler looks up their mangled symbols. That happens when the debug information has only line tables. */
#pragma once

#include "base/warnings.h"
#include "binary/binary.h"
#include "profile/profile.h"

/* Warns if such functions make up much of the profile's top level. It reads only the binary's symbols. */
void pg_warn_of_plain_names(const struct pg_profile *profile, const struct pg_binary *binary, pg_warnings *warnings);
