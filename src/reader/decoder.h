/* What the readers of all formats share. The first problem stops the cursor, so callers need check only in loops. */
#pragma once

#include "base/cursor.h"
#include "profile/builder.h"
#include "reader/profile_file.h"

struct pg_decoder {
    struct pg_profile *profile;
    struct pg_builder builder; /* through which everything is added to the profile */
    struct pg_cursor in;
    const char *problem; /* NULL if the cursor only ran past its end, or has not failed */
    size_t problem_offset;
    pg_u32s names;     /* the file's name table */
    pg_nodes contexts; /* the file's context table */
    bool has_vtables;  /* each body of an ext-binary file ends in its vtable counts */
};

/* Stops the cursor. Only the first problem is kept; it must be a string literal. */
void pg_decoder_fail(struct pg_decoder *decoder, const char *problem);

/* The problem of a binary file, if it has one. `part` is what the cursor covers. */
struct pg_error *pg_decoder_error(const struct pg_decoder *decoder, const char *name, const char *part);

/* Finds or adds a child, whose depth is 1 at the top level. NULL after a problem. */
struct pg_node *pg_decoder_child(struct pg_decoder *decoder, struct pg_node *parent, pg_location site, uint32_t name,
                                 size_t depth);

/* These do nothing after a problem. */
void pg_decoder_add_line(struct pg_decoder *decoder, struct pg_node *node, pg_location location, uint64_t count);
void pg_decoder_add_call(struct pg_decoder *decoder, struct pg_node *node, pg_location location, uint32_t name,
                         uint64_t count);
void pg_decoder_add_vtable(struct pg_decoder *decoder, struct pg_node *node, pg_location location, uint32_t name,
                           uint64_t count);

/* These note a problem if the value contradicts an earlier one, or is too large. */
void pg_decoder_set_checksum(struct pg_decoder *decoder, struct pg_node *node, uint64_t checksum);
void pg_decoder_set_attributes(struct pg_decoder *decoder, struct pg_node *node, uint64_t attributes);

/* A long decimal number stands for an MD5, as in the text of a profile written with --use-md5. */
uint32_t pg_decoder_intern(struct pg_decoder *decoder, struct pg_str name);

/* The id of an entry in the file's name table. */
uint32_t pg_decoder_name(struct pg_decoder *decoder, uint64_t index);

/* One function for each format. Each reads from the cursor; `name` is the file's, for messages. */
struct pg_error *pg_decode_text(struct pg_decoder *decoder, const char *name);
struct pg_error *pg_decode_gcc(struct pg_decoder *decoder, const char *name);

/* These start after the magic number and version. */
struct pg_error *pg_decode_binary(struct pg_decoder *decoder, const char *name);
struct pg_error *pg_decode_extbinary(struct pg_decoder *decoder, const char *name, struct pg_profile_file *file);

/* The parts that the binary and ext-binary formats share. */
pg_location pg_decode_location(struct pg_decoder *decoder);
void pg_decode_names(struct pg_decoder *decoder, uint32_t flags);
struct pg_node *pg_decode_context(struct pg_decoder *decoder);

/* Reads functions up to the cursor's end, and returns how many there were. */
uint64_t pg_decode_functions(struct pg_decoder *decoder);
