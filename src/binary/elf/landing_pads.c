/* A function's entry in .eh_frame may point to a table in .gcc_except_table, which lists its calls with their landing
 * pads. libdw cuts .eh_frame into entries, but gives neither that pointer nor the table. */
#include "binary/elf/landing_pads.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70 };

/* How the entries of one CIE encode their function's address and the pointer to their table. */
struct pointer_encodings {
    uint8_t function, table;
};

/* The cursor must start at the section's first byte. */
static uint64_t read_pointer(struct pg_cursor *in, const struct pg_section *section, uint8_t encoding)
{
    uint64_t place = section->address + pg_cursor_offset(in), value = 0;
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_uleb128: value = pg_cursor_uleb(in); break;
    case DW_EH_PE_sleb128: value = pg_cursor_sleb(in); break;
    case DW_EH_PE_udata2: value = pg_cursor_u16(in); break;
    case DW_EH_PE_sdata2: value = (uint64_t)(int16_t)pg_cursor_u16(in); break;
    case DW_EH_PE_udata4: value = pg_cursor_u32(in); break;
    case DW_EH_PE_sdata4: value = (uint64_t)(int32_t)pg_cursor_u32(in); break;
    default: value = pg_cursor_u64(in); break;
    }
    return value && (encoding & BASE_MASK) == DW_EH_PE_pcrel ? place + value : value;
}

static struct pg_cursor cursor_at(const struct pg_section *section, const uint8_t *place)
{
    return pg_cursor_at(section->bytes, (uint64_t)((const char *)place - section->bytes.data));
}

static struct pointer_encodings read_encodings(const struct pg_section *frames, const Dwarf_CIE *cie)
{
    struct pointer_encodings found = {DW_EH_PE_absptr, DW_EH_PE_omit};
    if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
        return found;
    struct pg_cursor in = cursor_at(frames, cie->augmentation_data);
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        if (*letter == 'P')
            read_pointer(&in, frames, pg_cursor_u8(&in));
        else if (*letter == 'L')
            found.table = pg_cursor_u8(&in);
        else if (*letter == 'R')
            found.function = pg_cursor_u8(&in);
    }
    return found;
}

/* `budget` is the number of bytes that may still be read, since damaged entries could all point to one long table. */
static void read_table(const struct pg_section *tables, uint64_t address, uint64_t function, struct pg_text text,
                       size_t *budget, struct pg_table *ret)
{
    struct pg_cursor in = pg_cursor_at(tables->bytes, address - tables->address);
    uint8_t encoding = pg_cursor_u8(&in);
    uint64_t base = encoding == DW_EH_PE_omit ? function : read_pointer(&in, tables, encoding);
    if (pg_cursor_u8(&in) != DW_EH_PE_omit)
        pg_cursor_uleb(&in); /* where the types are */
    encoding = pg_cursor_u8(&in);
    uint64_t size = pg_cursor_uleb(&in);
    if (size > PG_MIN(*budget, pg_cursor_left(&in)))
        return;
    *budget -= size;
    for (in.end = in.at + size; pg_cursor_left(&in);) {
        read_pointer(&in, tables, encoding); /* the start and the length of the calls */
        read_pointer(&in, tables, encoding);
        uint64_t pad = read_pointer(&in, tables, encoding);
        pg_cursor_uleb(&in); /* the action */
        if (pad && pg_text_pc(text, base + pad) != PG_EXTERNAL)
            pg_table_put(ret, pg_text_pc(text, base + pad), 0, 1);
    }
}

void pg_landing_pads_find(const struct pg_elf *elf, struct pg_text text, struct pg_table *ret)
{
    /* The table of a function that was split into sections runs on through the tables of its other parts. */
    enum { READINGS_OF_A_TABLE = 16 };
    const struct pg_section *frames = pg_elf_section(elf, ".eh_frame");
    const struct pg_section *tables = pg_elf_section(elf, ".gcc_except_table");
    if (!frames || !tables)
        return;
    PG_CLEANUP(pg_table_deinit) struct pg_table encodings_by_cie = {0};
    Elf_Data data = {.d_buf = (void *)frames->bytes.data, .d_size = frames->bytes.size};
    size_t budget = READINGS_OF_A_TABLE * tables->bytes.size;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         dwarf_next_cfi((const unsigned char *)elf->image.data, &data, true, offset, &next, &entry) == 0 &&
         next > offset;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            struct pointer_encodings own = read_encodings(frames, &entry.cie);
            if (own.table != DW_EH_PE_omit)
                pg_table_put_index(&encodings_by_cie, offset, 0, (size_t)own.function << 8 | own.table);
            continue;
        }
        uint32_t encodings;
        if (!pg_table_find_index(&encodings_by_cie, entry.fde.CIE_pointer, 0, &encodings))
            continue;
        struct pg_cursor in = cursor_at(frames, entry.fde.start);
        uint64_t function = read_pointer(&in, frames, (uint8_t)(encodings >> 8));
        read_pointer(&in, frames, (uint8_t)(encodings >> 8)); /* the function's size */
        pg_cursor_uleb(&in);                                  /* the size of what follows */
        uint64_t table = read_pointer(&in, frames, (uint8_t)encodings);
        if (table)
            read_table(tables, table, function, text, &budget, ret);
    }
}
