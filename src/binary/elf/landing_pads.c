#include "binary/elf/landing_pads.h"

#include <dwarf.h>
#include <elf.h>

#include "base/cursor.h"

enum { POINTER_FORMAT = 0x0f, POINTER_BASE = 0x70 };

/* The table of a function that was split into sections is read once for each of its parts. */
enum { READINGS_OF_A_TABLE = 16 };

/* A cursor in a section, which knows the address of each byte. */
struct placed_cursor {
    struct pg_cursor in;
    uint64_t section_address;
};

/* A stored 0 stays 0 whatever it is relative to. */
static uint64_t take_pointer(struct placed_cursor *cursor, uint8_t encoding)
{
    struct pg_cursor *in = &cursor->in;
    uint64_t address = cursor->section_address + pg_cursor_offset(in), value = 0;
    switch (encoding & POINTER_FORMAT) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: value = pg_cursor_u64(in); break;
    case DW_EH_PE_udata4: value = pg_cursor_u32(in); break;
    case DW_EH_PE_sdata4: value = (uint64_t)(int32_t)pg_cursor_u32(in); break;
    case DW_EH_PE_udata2: value = pg_cursor_u16(in); break;
    case DW_EH_PE_sdata2: value = (uint64_t)(int16_t)pg_cursor_u16(in); break;
    case DW_EH_PE_uleb128: value = pg_cursor_uleb(in); break;
    case DW_EH_PE_sleb128: value = pg_cursor_sleb(in); break;
    default: pg_cursor_fail(in);
    }
    if ((encoding & POINTER_BASE) > DW_EH_PE_pcrel)
        pg_cursor_fail(in);
    return value && encoding & DW_EH_PE_pcrel ? address + value : value;
}

/* The encodings that a CIE sets for its FDEs. */
struct frame_encodings {
    uint8_t function, table;
};

static bool read_cie(struct placed_cursor cursor, struct frame_encodings *ret)
{
    struct pg_cursor *in = &cursor.in;
    *ret = (struct frame_encodings){DW_EH_PE_absptr, DW_EH_PE_omit};
    pg_cursor_skip(in, 2 * sizeof(uint32_t));
    uint8_t version = pg_cursor_u8(in);
    struct pg_str augmentation = pg_cursor_string(in);
    if (!pg_str_eat(&augmentation, "z"))
        return !augmentation.size && !in->failed;
    pg_cursor_uleb(in); /* the alignment of code */
    pg_cursor_sleb(in); /* the alignment of data */
    pg_cursor_uleb(in); /* the register of the return address; a byte in version 1, and below 128 on every host */
    pg_cursor_uleb(in); /* the size of the augmentation's data */
    for (size_t i = 0; i < augmentation.size; i++)
        switch (augmentation.data[i]) {
        case 'R': ret->function = pg_cursor_u8(in); break;
        case 'L': ret->table = pg_cursor_u8(in); break;
        case 'P': take_pointer(&cursor, pg_cursor_u8(in)); break;
        case 'S': break;
        default: return false;
        }
    return !in->failed && (version == 1 || version == 3);
}

/* `budget` is the number of bytes that may still be read, since damaged entries could all point to one long table. */
static bool read_table(const struct pg_elf *elf, uint64_t address, uint64_t function, size_t *budget, pg_u64s *ret)
{
    struct placed_cursor cursor = {pg_cursor_at((struct pg_str){0}, 0), 0};
    PG_EACH (section, &elf->sections)
        if (section->flags & SHF_ALLOC && address - section->address < section->bytes.size)
            cursor = (struct placed_cursor){pg_cursor_at(section->bytes, address - section->address), section->address};
    struct pg_cursor *in = &cursor.in;
    uint8_t encoding = pg_cursor_u8(in);
    uint64_t base = encoding == DW_EH_PE_omit ? function : take_pointer(&cursor, encoding);
    if (pg_cursor_u8(in) != DW_EH_PE_omit)
        pg_cursor_uleb(in); /* the distance to the types */
    encoding = pg_cursor_u8(in);
    uint64_t size = pg_cursor_uleb(in);
    if (size > PG_MIN(*budget, pg_cursor_left(in)))
        return false;
    *budget -= size;

    /* Where LLVM has split a function, the list of each part runs on through those of the later parts. What is misread
     * there can only add places, which does no harm. */
    bool is_read = !in->failed;
    for (in->end = in->at + size; pg_cursor_left(in);) {
        take_pointer(&cursor, encoding); /* the start of the calls */
        take_pointer(&cursor, encoding); /* their size */
        uint64_t pad = take_pointer(&cursor, encoding);
        pg_cursor_uleb(in); /* the action */
        if (pad)
            pg_vec_push(ret, base + pad);
    }
    return is_read && (!in->failed || base != function);
}

bool pg_find_landing_pads(const struct pg_elf *elf, pg_u64s *ret)
{
    const struct pg_section *section = pg_elf_section(elf, ".eh_frame");
    if (!section)
        return true;
    size_t budget = 0;
    PG_EACH (loaded, &elf->sections)
        budget += loaded->flags & SHF_ALLOC ? READINGS_OF_A_TABLE * loaded->bytes.size : 0;
    bool is_whole = true;
    struct pg_cursor all = pg_cursor_at(section->bytes, 0);
    while (pg_cursor_left(&all)) {
        uint32_t size = pg_cursor_u32(&all);
        size_t offset = pg_cursor_offset(&all);
        struct placed_cursor entry = {all, section->address};
        pg_cursor_skip(&all, size);
        entry.in.end = all.at;
        uint32_t distance_to_cie = size ? pg_cursor_u32(&entry.in) : 0;
        if (!distance_to_cie)
            continue;
        struct frame_encodings encodings;
        if (!read_cie((struct placed_cursor){pg_cursor_at(section->bytes, offset - distance_to_cie), section->address},
                      &encodings)) {
            is_whole = false;
            continue;
        }
        if (encodings.table == DW_EH_PE_omit)
            continue;
        uint64_t function = take_pointer(&entry, encodings.function);
        take_pointer(&entry, encodings.function & POINTER_FORMAT); /* the function's size */
        pg_cursor_uleb(&entry.in);                                 /* the size of the augmentation's data */
        uint64_t table = take_pointer(&entry, encodings.table);
        if (entry.in.failed || (table && !read_table(elf, table, function, &budget, ret)))
            is_whole = false;
    }
    return is_whole && !all.failed;
}
