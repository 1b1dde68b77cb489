/* The names of a store's directories and files.
 *
 *     STORE/build-3f1c…9a/code.zst                                     see code_copy.h
 *     STORE/build-3f1c…9a/host-web1/2027-01-01T235900Z-5be0…c1.day     the sum of a day's intervals
 *     STORE/build-3f1c…9a/host-web1/2027-01-02T000000Z-07d2…4e.interval
 *
 * A build is named "build-" and its build id or, if it has none, "code-" and a hash of its code. A file's name has the
 * end of its time and a hash of its set of intervals. So equal names mean equal contents, and copying one store over
 * another loses nothing. A file never changes once it has its name. */
#pragma once

#include <sys/types.h>

#include "binary/elf/elf_file.h"
#include "store/file.h"

#define PG_STORE_HOST_PREFIX "host-"
#define PG_STORE_CODE_NAME "code.zst"

/* The name of a build. The id may be padded with zeros, as perf does. The caller frees the name. */
char *pg_build_name_of_id(struct pg_str build_id);

/* The same for a binary. NULL if it has neither a build id nor exactly one segment of code. */
char *pg_build_name_of(const struct pg_elf *elf);

bool pg_is_build_name(const char *name);

/* The build id in a build's name, in hexadecimal, or NULL if the build has none. */
const char *pg_build_name_id(const char *name);

struct pg_build_label {
    char text[160];
};

/* For messages: "build id" and that id, or words that say that the build has none. */
struct pg_build_label pg_build_label(const char *name);

/* The caller frees it. */
char *pg_store_file_name(const struct pg_store_header *header, bool is_day);

/* False unless this is the name of an interval or a day. */
bool pg_store_file_name_parse(const char *name, uint64_t *ret_end);

/* Adds the names in a directory, except "." and "..". A directory that has vanished counts as empty. */
struct pg_error *pg_store_list(const char *directory, pg_sorted_strings *ret);

/* The permissions of what is made in a store. They are the owner's alone, unless the store's directory has the
 * set-group-ID bit. Then its group gets the access that it has to that directory. */
mode_t pg_store_mode(const char *store);

/* Writes STORE/DIRECTORY/NAME, and makes the directories on the way. The file gets its name only once all of it is on
 * the disk, and that name is on the disk when this returns. */
struct pg_error *pg_store_publish(const char *store, const char *directory, const char *name, struct pg_str bytes);
