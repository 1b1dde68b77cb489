#include "binary/elf/contents.h"

#include <elf.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/decompress.h"
#include "base/threads.h"
#include "binary/elf/module.h"

enum {
    COMPRESS_ZSTD = 2,             /* newer than Debian 12's elf.h */
    MIN_PARALLEL_SIZE = 256 << 10, /* of compressed bytes */
    MIN_GRADUAL_SIZE = 2 << 20,
    HUGE_PAGE = 2 << 20,
};

struct packed_section {
    enum pg_codec codec;
    struct pg_str stream;
    uint64_t size; /* once it is expanded */
};

struct section_job {
    struct pg_elf *elf;
    struct pg_section *section;
};

/* Old tools mark a compressed .debug_x by calling it .zdebug_x. */
static bool is_old_style(const struct pg_section *section)
{
    return pg_str_starts(section->name, ".zdebug");
}

static bool is_compressed(const struct pg_section *section)
{
    return section && (section->flags & SHF_COMPRESSED || is_old_style(section));
}

static struct packed_section read_compression_header(const struct pg_section *section)
{
    bool old_style = is_old_style(section);
    struct pg_cursor in = pg_cursor_at(section->bytes, 0);
    enum pg_codec codec = pg_cursor_u32(&in) == COMPRESS_ZSTD ? PG_CODEC_ZSTD : PG_CODEC_ZLIB;
    pg_cursor_skip(&in, old_style ? 0 : 4);
    uint64_t size = old_style ? __builtin_bswap64(pg_cursor_u64(&in)) : pg_cursor_u64(&in);
    pg_cursor_skip(&in, old_style ? 0 : 8);
    return (struct packed_section){codec, pg_cursor_take(&in, pg_cursor_left(&in)), size};
}

static struct pg_error *damaged(const struct section_job *job)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: compressed section %.*s is damaged or expands beyond the limit\nbuild the file again, "
                        "or run objcopy --decompress-debug-sections on it",
                        job->elf->path, PG_STR_ARGS(job->section->name));
}

/* The other sections compress far better, and their long matches leave an expander nothing to gain. */
static bool is_gradual(const struct pg_elf *elf, const struct pg_section *section)
{
    struct pg_str name = section ? section->name : pg_str_of("");
    return is_compressed(section) && section->bytes.size >= MIN_GRADUAL_SIZE && elf->kind != PG_ELF_RELOCATABLE &&
           pg_str_eat_suffix(&name, "debug_info");
}

/* Gets memory for the section's contents, but does not touch it yet. */
static struct pg_error *reserve_copy(void *context)
{
    const struct section_job *job = context;
    struct pg_section_copy *copy = &job->section->copy;
    copy->size = job->section->bytes.size;
    if (is_compressed(job->section)) {
        struct packed_section packed = read_compression_header(job->section);
        if (!pg_expansion_is_plausible(packed.stream.size, packed.size))
            return damaged(job);
        copy->size = packed.size;
    }
    copy->bytes = pg_sparse_alloc(copy->size);
    if (copy->size >= 2 * (size_t)HUGE_PAGE)
        madvise(copy->bytes, copy->size, MADV_HUGEPAGE);
    if (is_gradual(job->elf, job->section)) {
        struct packed_section packed = read_compression_header(job->section);
        copy->damage = damaged(job);
        copy->expander = pg_expander_create(packed.codec, packed.stream, (struct pg_room){copy->bytes, copy->size},
                                            PG_USUAL_PIECE_SIZE, copy->damage);
    }
    return NULL;
}

static struct pg_error *fill_copy(void *context)
{
    const struct section_job *job = context;
    struct pg_section *section = job->section;
    struct pg_section_copy *copy = &section->copy;
    PG_TRY(pg_once_run(&copy->reserving, reserve_copy, context));
    if (copy->expander) {
        PG_TRY(pg_expander_reach(copy->expander, SIZE_MAX));
    } else if (is_compressed(section)) {
        struct packed_section packed = read_compression_header(section);
        if (!pg_decompress_into(packed.codec, packed.stream, copy->bytes, copy->size))
            return damaged(job);
    } else {
        memcpy(copy->bytes, section->bytes.data, copy->size);
    }
    if (job->elf->kind == PG_ELF_RELOCATABLE)
        pg_module_relocate(job->elf, section, copy->bytes, copy->size);
    pg_mapped_file_note_read(job->elf->file, section->bytes.size);
    return NULL;
}

struct pg_error *pg_section_contents(struct pg_elf *elf, struct pg_section *section, struct pg_str *ret)
{
    *ret = section ? section->bytes : (struct pg_str){"", 0};
    if (!section ||
        (!is_compressed(section) && (elf->kind != PG_ELF_RELOCATABLE || !pg_module_relocations(elf, section))))
        return NULL;
    PG_TRY(pg_once_run(&section->copy.filling, fill_copy, &(struct section_job){elf, section}));
    *ret = (struct pg_str){section->copy.bytes, section->copy.size};
    return NULL;
}

struct pg_error *pg_section_contents_to_come(struct pg_elf *elf, struct pg_section *section, struct pg_str *ret,
                                             struct pg_expander **ret_expander)
{
    *ret_expander = NULL;
    if (!is_gradual(elf, section))
        return pg_section_contents(elf, section, ret);
    PG_TRY(pg_once_run(&section->copy.reserving, reserve_copy, &(struct section_job){elf, section}));
    *ret = (struct pg_str){section->copy.bytes, section->copy.size};
    *ret_expander = section->copy.expander;
    return NULL;
}

struct expansion {
    struct pg_elf *elf;
    struct pg_section *const *sections;
    size_t count;
};

static bool is_expanded_at_once(const struct pg_elf *elf, const struct pg_section *section)
{
    return is_compressed(section) && !is_gradual(elf, section) && !atomic_load(&section->copy.filling.done);
}

static size_t bytes_to_expand(const struct expansion *expansion)
{
    size_t size = 0;
    for (size_t i = 0; i < expansion->count; i++)
        size += is_expanded_at_once(expansion->elf, expansion->sections[i]) ? expansion->sections[i]->bytes.size : 0;
    return size;
}

/* Instead of waiting for the threads that expand other sections, this goes on with the first one if that is gradual. */
static struct pg_error *expand_meanwhile(const struct expansion *expansion)
{
    struct pg_str contents;
    struct pg_expander *expander = NULL;
    if (is_gradual(expansion->elf, expansion->sections[0]))
        PG_TRY(pg_section_contents_to_come(expansion->elf, expansion->sections[0], &contents, &expander));
    while (expander && pg_expander_ready(expander) < contents.size && bytes_to_expand(expansion))
        PG_TRY(pg_expander_reach(expander, pg_expander_ready(expander) + 1));
    return NULL;
}

static struct pg_error *expand_section(void *context, size_t index)
{
    const struct expansion *expansion = context;
    if (index >= expansion->count)
        return expand_meanwhile(expansion);
    struct pg_section *section = expansion->sections[index];
    struct pg_str contents;
    if (is_expanded_at_once(expansion->elf, section) && !atomic_exchange(&section->copy.is_claimed, true))
        pg_error_destroy(pg_section_contents(expansion->elf, section, &contents));
    return NULL;
}

void pg_sections_expand(struct pg_elf *elf, struct pg_section *const *sections, size_t count, unsigned threads)
{
    struct expansion expansion = {elf, sections, count};
    if (bytes_to_expand(&expansion) >= MIN_PARALLEL_SIZE)
        pg_error_destroy(
            pg_parallel(threads, count + (is_gradual(elf, sections[0]) ? threads : 0), expand_section, &expansion));
}
