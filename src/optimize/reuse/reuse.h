/* Builds an unchanged project with a profile that it has committed. */
#pragma once

#include "optimize/reuse/request.h"

/* The command runs once if the profile fits as it is, and again after each step that changes the flags. */
struct pg_error *pg_build_with_profile(const struct pg_reuse_request *request, pg_warnings *warnings);
