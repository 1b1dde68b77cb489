#include "store/code_copy.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <zstd.h>

#include "base/decompress.h"
#include "os/cleanup.h"
#include "os/output.h"
#include "store/tree.h"

PG_DEFINE_POINTER_CLEANUP(ZSTD_CCtx, ZSTD_freeCCtx)
/* Bytes of the copy, and where they lie in it. The gaps between the pieces are zeros. */
struct code_piece {
    uint64_t offset;
    struct pg_str bytes;
};

typedef PG_VEC(struct code_piece) code_pieces;

static void add_piece(code_pieces *pieces, struct code_piece piece)
{
    size_t at;
    PG_PARTITION(at, pieces->count, pieces->items[at].offset <= piece.offset);
    pg_vec_insert(pieces, at, piece);
}

static bool is_within(struct pg_str image, uint64_t offset, uint64_t size)
{
    return offset <= image.size && size <= image.size - offset;
}

/* `table` gets the copy's section headers. Returns false if the binary's headers are not of the usual form. */
static bool choose_pieces(const struct pg_elf *elf, Elf64_Shdr *table, code_pieces *ret)
{
    struct pg_str image = elf->image;
    Elf64_Ehdr header;
    memcpy(&header, image.data, sizeof header);
    size_t table_size = elf->sections.count * sizeof *table, segments_size = header.e_phnum * sizeof(Elf64_Phdr);
    if (header.e_shnum != elf->sections.count || !is_within(image, header.e_shoff, table_size) ||
        !is_within(image, header.e_phoff, segments_size))
        return false;
    memcpy(table, image.data + header.e_shoff, table_size);
    add_piece(ret, (struct code_piece){0, {image.data, sizeof header}});
    add_piece(ret, (struct code_piece){header.e_phoff, {image.data + header.e_phoff, segments_size}});
    add_piece(ret, (struct code_piece){header.e_shoff, {(const char *)table, table_size}});
    for (size_t i = 1; i < elf->sections.count; i++) {
        const struct pg_section *section = &elf->sections.items[i];
        bool is_needed = pg_section_is_code(section) || i == header.e_shstrndx ||
                         (section->type == SHT_NOTE &&
                          (pg_str_starts(section->name, ".note.gnu.") || pg_str_starts(section->name, ".note.bolt")));
        if (is_needed && section->bytes.size)
            add_piece(ret, (struct code_piece){(uint64_t)(section->bytes.data - image.data), section->bytes});
        else
            table[i].sh_type = SHT_NOBITS;
    }
    return true;
}

static void compress(ZSTD_CCtx *context, struct pg_str bytes, ZSTD_EndDirective directive, pg_buffer *out)
{
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    for (size_t pending = 1; directive == ZSTD_e_end ? pending : in.pos < in.size;) {
        pg_vec_reserve(out, out->count + ZSTD_CStreamOutSize());
        ZSTD_outBuffer room = {out->items, out->capacity, out->count};
        pending = ZSTD_compressStream2(context, &room, &in, directive);
        if (ZSTD_isError(pending))
            pg_out_of_memory();
        out->count = room.pos;
    }
}

static void compress_pieces(const code_pieces *pieces, pg_buffer *out)
{
    static const char zeros[4096];
    PG_CLEANUP(ZSTD_freeCCtx_variable) ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        pg_out_of_memory();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    uint64_t done = 0;
    PG_EACH (piece, pieces) {
        for (size_t gap; done < piece->offset; done += gap) {
            gap = PG_MIN(piece->offset - done, sizeof zeros);
            compress(context, (struct pg_str){zeros, gap}, ZSTD_e_continue, out);
        }
        struct pg_str rest = pg_str_from(piece->bytes, PG_MIN(done - piece->offset, piece->bytes.size));
        compress(context, rest, ZSTD_e_continue, out);
        done += rest.size;
    }
    compress(context, (struct pg_str){0}, ZSTD_e_end, out);
}

struct pg_error *pg_code_copy_keep(const char *store, const char *build, const struct pg_elf *elf, uint64_t *room)
{
    if (pg_elf_section(elf, ".debug_info"))
        return NULL;
    PG_AUTO_FREE Elf64_Shdr *table = pg_alloc(elf->sections.count, sizeof *table);
    PG_AUTO_FREE code_pieces pieces = {0};
    if (!choose_pieces(elf, table, &pieces))
        return NULL;

    /* Machine code shrinks to about half. The estimate spares each interval the work on a copy that is too large. */
    uint64_t size = 0;
    PG_EACH (piece, &pieces)
        size += piece->bytes.size / 2;
    if (size > *room)
        return NULL;
    *room -= size;
    PG_AUTO_FREE char *path = pg_format("%s/%s/" PG_STORE_CODE_NAME, store, build);
    if (access(path, F_OK) == 0)
        return NULL;
    struct statvfs disk;
    if (statvfs(store, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_frsize < size)
        return pg_error_system(ENOSPC, "write", path);
    PG_AUTO_FREE pg_buffer bytes = {0};
    compress_pieces(&pieces, &bytes);
    PG_TRY(pg_elf_check_unchanged(elf));
    return pg_store_publish(store, build, PG_STORE_CODE_NAME, pg_buffer_str(&bytes));
}

struct pg_error *pg_code_copy_expand(const char *path, int *ret)
{
    enum { STEP = 1 << 20 };
    PG_CLEANUP(pg_mapped_file_close_variable) struct pg_mapped_file *file = NULL;
    PG_TRY(pg_mapped_file_open(path, &file));
    PG_AUTO_CLOSE int fd = memfd_create(PG_STORE_CODE_NAME, MFD_CLOEXEC);
    if (fd < 0)
        return pg_error_system(errno, "expand", path);
    PG_CLEANUP(pg_decompressor_destroy_variable) struct pg_decompressor *decompressor =
        pg_decompressor_create(PG_CODEC_ZSTD);
    PG_AUTO_FREE pg_buffer part = {0};
    struct pg_str in = pg_mapped_file_bytes(file);
    uint64_t size = 0;
    bool is_sound;
    do {
        part.count = 0;
        is_sound = pg_decompress(decompressor, &in, STEP, &part) && size <= UINT32_MAX;

        /* A hole takes no memory. */
        bool is_hole = part.count && !*part.items && memcmp(part.items, part.items + 1, part.count - 1) == 0;
        size += part.count;
        int failure = is_hole ? 0 : pg_write_all(fd, pg_buffer_str(&part));
        if (failure || ftruncate(fd, (off_t)size) != 0 || lseek(fd, 0, SEEK_END) < 0)
            return pg_error_system(failure ?: errno, "expand", path);
    } while (is_sound && (in.size || (part.count && !pg_decompressor_at_end(decompressor))));
    if (!is_sound || !size || !pg_decompressor_at_end(decompressor))
        return pg_error_new(
            PG_ERROR_BAD_INPUT,
            "%s is damaged and was left out\ncopy it again from a host that ran the build, or delete it", path);
    *ret = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *ret < 0 ? pg_error_system(errno, "expand", path) : NULL;
}
