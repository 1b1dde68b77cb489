#include "record/loaded_id.h"

#include <elf.h>
#include <sys/uio.h>

#include "os/procfs.h"

enum { HEAD_SIZE = 4096 };

static struct pg_mapped_build_id find_note(struct pg_str notes, uint64_t alignment)
{
    struct pg_mapped_build_id id = {0};
    for (Elf64_Nhdr note; notes.size >= sizeof note;) {
        memcpy(&note, notes.data, sizeof note);
        uint64_t start = (sizeof note + note.n_namesz + alignment - 1) & -alignment, end = start + note.n_descsz;
        if (end > notes.size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes.data + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            id.size = (uint8_t)PG_MIN(note.n_descsz, sizeof id.bytes);
            memcpy(id.bytes, notes.data + start, id.size);
            break;
        }
        notes = pg_str_from(notes, PG_MIN((end + alignment - 1) & -alignment, notes.size));
    }
    return id;
}

struct pg_mapped_build_id pg_build_id_in_head(struct pg_str head)
{
    struct pg_mapped_build_id id = {0};
    Elf64_Ehdr header;
    if (head.size < sizeof header || !pg_str_starts(head, ELFMAG))
        return id;
    memcpy(&header, head.data, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phentsize != sizeof(Elf64_Phdr) ||
        header.e_phoff > head.size)
        return id;
    size_t count = PG_MIN(header.e_phnum, (head.size - header.e_phoff) / sizeof(Elf64_Phdr));
    for (size_t i = 0; i < count && !id.size; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, head.data + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_NOTE && segment.p_offset < head.size)
            id = find_note(
                (struct pg_str){head.data + segment.p_offset, PG_MIN(segment.p_filesz, head.size - segment.p_offset)},
                segment.p_align == 8 ? 8 : 4);
    }
    return id;
}

struct pg_mapped_build_id pg_loaded_build_id(uint32_t pid, uint64_t address, uint64_t inode)
{
    PG_AUTO_FREE pg_buffer maps = {0};
    pg_proc_read(&maps, "/proc/%u/maps", pid);
    uint64_t start = pg_maps_file_start(pg_buffer_str(&maps), address, inode);
    char head[HEAD_SIZE];
    struct iovec own = {head, sizeof head};
    struct iovec other = {(void *)start, sizeof head}; /* NOLINT(performance-no-int-to-ptr) */
    ssize_t size = start ? process_vm_readv((pid_t)pid, &own, 1, &other, 1, 0) : 0;
    return pg_build_id_in_head((struct pg_str){head, (size_t)PG_MAX(size, 0)});
}
