#include "binary/dwarf/forms.h"

enum { FORM_LLVM_ADDRX_OFFSET = 0x2001 };

struct pg_form pg_form_of(struct pg_dwarf_format format, uint64_t number)
{
    uint8_t same = (uint8_t)number;
    int8_t offset_size = (int8_t)format.offset_size, address_size = (int8_t)format.address_size;
    switch (number) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const: return (struct pg_form){same, 0};
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1: return (struct pg_form){same, 1};
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2: return (struct pg_form){same, 2};
    case DW_FORM_strx3:
    case DW_FORM_addrx3: return (struct pg_form){same, 3};
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4: return (struct pg_form){same, 4};
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8: return (struct pg_form){same, 8};
    case DW_FORM_addr: return (struct pg_form){same, address_size};
    case DW_FORM_ref_addr: return (struct pg_form){same, (int8_t)(format.version == 2 ? address_size : offset_size)};
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset: return (struct pg_form){same, offset_size};
    case DW_FORM_GNU_ref_alt: return (struct pg_form){DW_FORM_ref_sup8, offset_size};
    case DW_FORM_GNU_strp_alt: return (struct pg_form){DW_FORM_strp_sup, offset_size};
    case DW_FORM_GNU_addr_index: return (struct pg_form){DW_FORM_addrx, PG_SIZE_VARIES};
    case DW_FORM_GNU_str_index: return (struct pg_form){DW_FORM_strx, PG_SIZE_VARIES};
    case FORM_LLVM_ADDRX_OFFSET: return (struct pg_form){PG_FORM_ADDRX_OFFSET, PG_SIZE_VARIES};
    default: return (struct pg_form){number <= DW_FORM_addrx4 ? same : (uint8_t)PG_FORM_UNKNOWN, PG_SIZE_VARIES};
    }
}

uint64_t pg_form_read_varying(struct pg_dwarf_format format, struct pg_cursor *in, uint8_t *number)
{
    if (*number == DW_FORM_indirect) {
        struct pg_form real = pg_form_of(format, pg_cursor_uleb(in));
        *number = real.number;
        if (real.size != PG_SIZE_VARIES)
            return pg_cursor_fixed(in, (size_t)real.size);
    }
    uint64_t value = 0;
    switch (*number) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx: return pg_cursor_uleb(in);
    case DW_FORM_sdata: return pg_cursor_sleb(in);
    case DW_FORM_exprloc:
    case DW_FORM_block: pg_cursor_skip(in, pg_cursor_uleb(in)); break;
    case DW_FORM_block1: pg_cursor_skip(in, pg_cursor_u8(in)); break;
    case DW_FORM_block2: pg_cursor_skip(in, pg_cursor_u16(in)); break;
    case DW_FORM_block4: pg_cursor_skip(in, pg_cursor_u32(in)); break;
    case DW_FORM_data16: pg_cursor_skip(in, 16); break;
    case DW_FORM_string:
        value = pg_cursor_offset(in);
        pg_cursor_string(in);
        break;
    case PG_FORM_ADDRX_OFFSET:
        value = pg_cursor_uleb(in) << 32;
        value |= pg_cursor_u32(in);
        break;
    default: pg_cursor_fail(in);
    }
    return value;
}
