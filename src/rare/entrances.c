#include "rare/entrances.h"

#include <elf.h>

#include "base/cursor.h"
#include "binary/elf/landing_pads.h"
#include "rare/host.h"

struct entrance_search {
    const struct pg_binary *binary;
    uint8_t *marks;
    pg_keyeds *data_addresses; /* those that instructions use; the values mean nothing */
};

static bool mark(struct entrance_search *search, uint64_t address, enum pg_entrance entrance)
{
    uint32_t pc = pg_text_pc(search->binary->text, address);
    if (pc != PG_EXTERNAL)
        search->marks[pc] |= (uint8_t)entrance;
    return pc != PG_EXTERNAL;
}

static void scan_code(struct entrance_search *search, const struct pg_symbol_range *range)
{
    uint64_t base = search->binary->text.base;
    search->marks[range->start] |= PG_ENTERED_FROM_AFAR;
    for (uint32_t pc = range->start; pc < range->end;) {
        struct pg_rare_instruction instruction = pg_rare_host_decode(pg_str_from(range->bytes, pc - range->start));
        uint64_t target = pc + (uint64_t)instruction.distance;
        if (instruction.has_target) {
            bool is_nearby = instruction.flow != PG_FLOW_CALL && target >= range->start && target < range->end;
            mark(search, base + target, is_nearby ? PG_ENTERED_NEARBY : PG_ENTERED_FROM_AFAR);
        } else if (instruction.has_address) {
            mark(search, base + target, PG_ADDRESS_IN_CODE);
            pg_vec_push(search->data_addresses, (struct pg_keyed){base + target, 0});
        }
        if (instruction.constant && search->binary->elf->kind == PG_ELF_FIXED) {
            mark(search, instruction.constant, PG_ADDRESS_IN_CODE);
            pg_vec_push(search->data_addresses, (struct pg_keyed){instruction.constant, 0});
        }
        pc += instruction.size;
    }
}

/* The jump table of position-independent code holds 32-bit distances from its own start. Its end is not known, so it
 * counts as going on for as long as its entries lead into the code. */
static void scan_jump_tables(struct entrance_search *search, const struct pg_section *section)
{
    const pg_keyeds *addresses = search->data_addresses;
    size_t next;
    PG_PARTITION(next, addresses->count, addresses->items[next].key < section->address);
    for (; next < addresses->count && addresses->items[next].key - section->address < section->bytes.size; next++) {
        uint64_t table = addresses->items[next].key;
        if (next && addresses->items[next - 1].key == table)
            continue;
        struct pg_cursor in = pg_cursor_at(section->bytes, table - section->address);
        while (pg_cursor_left(&in) >= sizeof(int32_t) &&
               mark(search, table + (uint64_t)(int32_t)pg_cursor_u32(&in), PG_ADDRESS_IN_DATA))
            continue;
    }
}

/* The addends of the dynamic relocations are in a section that is loaded, so they are found as pointers too. */
static void scan_pointers(struct entrance_search *search, const struct pg_section *section)
{
    for (struct pg_cursor in = pg_cursor_at(section->bytes, -section->address % sizeof(uint64_t));
         pg_cursor_left(&in) >= sizeof(uint64_t);)
        mark(search, pg_cursor_u64(&in), PG_ADDRESS_IN_DATA);
}

bool pg_find_entrances(const struct pg_binary *binary, uint8_t *marks)
{
    PG_AUTO_FREE pg_u64s pads = {0};
    if (!pg_find_landing_pads(binary->elf, &pads))
        return false;
    PG_AUTO_FREE pg_keyeds data_addresses = {0};
    struct entrance_search search = {.binary = binary, .data_addresses = &data_addresses};
    search.marks = marks;
    PG_EACH (pad, &pads)
        mark(&search, *pad, PG_ENTERED_FROM_AFAR);
    PG_EACH (range, &binary->code.ranges)
        scan_code(&search, range);
    pg_sort_keyed(data_addresses.items, data_addresses.count);
    PG_EACH (section, &binary->elf->sections)
        if (section->flags & SHF_ALLOC && !(section->flags & SHF_EXECINSTR)) {
            scan_jump_tables(&search, section);
            scan_pointers(&search, section);
        }
    return true;
}
