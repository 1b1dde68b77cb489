#include "record/software/agent/target.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "record/software/agent/host.h"
#include "record/software/agent/text.h"

/* The first two limits are the kernel's. The others bound the work for a damaged file. */
enum { FIRST_LINE_SIZE = 256, MAX_SCRIPT_DEPTH = 5, MAX_NOTES = 64, MAX_DYNAMIC_ENTRIES = 512, AT_ONCE = 8 };

struct executable {
    int fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[AT_ONCE];
    size_t first_segment; /* the index of segments[0], or SIZE_MAX */
};

static bool read_at(int fd, uint64_t offset, void *ret, size_t size)
{
    return PG_CALL(SYS_pread64, fd, ret, size, offset) == (long)size;
}

static void read_text(int fd, uint64_t offset, char *ret, size_t size)
{
    long got = PG_CALL(SYS_pread64, fd, ret, size - 1, offset);
    ret[got > 0 ? got : 0] = '\0';
}

/* NULL after the last. It stays valid until the next call. */
static const Elf64_Phdr *segment_at(struct executable *file, size_t index)
{
    size_t first = index - index % AT_ONCE, count = file->header.e_phnum;
    if (index >= count)
        return NULL;
    count = count - first < AT_ONCE ? count - first : AT_ONCE;
    if (file->first_segment != first && !read_at(file->fd, file->header.e_phoff + first * sizeof *file->segments,
                                                 file->segments, count * sizeof *file->segments))
        return NULL;
    file->first_segment = first;
    return &file->segments[index - first];
}

/* The type of the segment's note of this name, or 0. */
static uint32_t find_note(int fd, const Elf64_Phdr *segment, const char *name)
{
    uint64_t padding = segment->p_align == 8 ? 7 : 3, at = 0;
    struct {
        Elf64_Nhdr header;
        char name[sizeof PG_AGENT_NOTE];
    } note = {0};
    for (int i = 0; i < MAX_NOTES && at < segment->p_filesz && read_at(fd, segment->p_offset + at, &note, sizeof note);
         i++) {
        const char *rest = pg_text_after(note.name, name);
        if (rest && !*rest)
            return note.header.n_type;
        at = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
        at = (at + note.header.n_descsz + padding) & ~padding;
    }
    return 0;
}

static uint64_t offset_of_address(struct executable *file, uint64_t address)
{
    const Elf64_Phdr *segment;
    for (size_t i = 0; (segment = segment_at(file, i)); i++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return 0;
}

/* The shared runtime of AddressSanitizer ends the program unless it is the first library to be loaded. The agent finds
 * the other sanitizers once it is in the process. */
static bool must_load_sanitizer_first(struct executable *file, uint64_t dynamic, char *name)
{
    uint64_t strings = 0, first_library = 0;
    Elf64_Dyn entries[AT_ONCE] = {0};
    for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES && !(strings && first_library); i++) {
        if (i % AT_ONCE == 0 && !read_at(file->fd, dynamic + i * sizeof *entries, entries, sizeof entries))
            return false;
        const Elf64_Dyn *entry = &entries[i % AT_ONCE];
        if (entry->d_tag == DT_NULL)
            return false;
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
        if (entry->d_tag == DT_NEEDED && !first_library)
            first_library = entry->d_un.d_val;
    }
    read_text(file->fd, offset_of_address(file, strings) + first_library, name, FIRST_LINE_SIZE);
    for (; *name; name++)
        if (pg_text_after(name, "libasan") || pg_text_after(name, "libclang_rt.asan"))
            return true;
    return false;
}

static bool is_same_file(const struct stat *status, struct pg_file_identity identity)
{
    return status->st_dev == identity.device && status->st_ino == identity.inode;
}

/* The dynamic linker would complain on the program's standard error if it could not load the library. */
static bool can_load_library(const struct pg_agent_library *library)
{
    long fd = PG_CALL(SYS_openat, AT_FDCWD, library->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat status = {0};
    struct statfs mount = {0};
    bool can = PG_CALL(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH) == 0 && is_same_file(&status, library->file) &&
               PG_CALL(SYS_fstatfs, fd, &mount) == 0 && !(mount.f_flags & ST_NOEXEC);
    PG_CALL(SYS_close, fd);
    return can;
}

/* `text` is scratch memory of FIRST_LINE_SIZE bytes. */
static enum pg_absence inspect_elf(const struct pg_agent_library *library, int fd, char *text)
{
    struct executable file = {.fd = fd, .first_segment = SIZE_MAX};
    if (!read_at(fd, 0, &file.header, sizeof file.header))
        return PG_ABSENCE_NO_PROGRAM;
    if (file.header.e_ident[EI_CLASS] != ELFCLASS64 || file.header.e_machine != pg_host_elf_machine)
        return PG_ABSENCE_OTHER_LIBC;
    uint64_t loader = 0, dynamic = 0;
    uint32_t version = 0;
    bool is_go = false;
    const Elf64_Phdr *segment;
    for (size_t i = 0; (segment = segment_at(&file, i)); i++) {
        loader = segment->p_type == PT_INTERP ? segment->p_offset : loader;
        dynamic = segment->p_type == PT_DYNAMIC ? segment->p_offset : dynamic;
        if (segment->p_type == PT_NOTE && loader)
            is_go |= find_note(fd, segment, "Go") != 0;
        else if (segment->p_type == PT_NOTE && !version)
            version = find_note(fd, segment, PG_AGENT_NOTE);
    }
    if (!loader)
        return version == PG_AGENT_VERSION ? PG_ABSENCE_NONE : version ? PG_ABSENCE_OTHER_VERSION : PG_ABSENCE_STATIC;
    if (is_go)
        return PG_ABSENCE_GO;
    struct stat status = {0};
    read_text(fd, loader, text, FIRST_LINE_SIZE);
    if (PG_CALL(SYS_newfstatat, AT_FDCWD, text, &status, 0) != 0 || !is_same_file(&status, library->loader))
        return PG_ABSENCE_OTHER_LIBC;
    if (dynamic && must_load_sanitizer_first(&file, dynamic, text))
        return PG_ABSENCE_SANITIZER;
    return can_load_library(library) ? PG_ABSENCE_NONE : PG_ABSENCE_ISOLATED;
}

/* The dynamic linker preloads nothing into a program that runs with more rights than its user has. */
static bool gains_rights(int fd, const struct stat *status)
{
    return status->st_mode & (S_ISUID | S_ISGID) || PG_CALL(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0 ||
           PG_CALL(SYS_getuid) != PG_CALL(SYS_geteuid) || PG_CALL(SYS_getgid) != PG_CALL(SYS_getegid);
}

/* Ends the interpreter's path in a script's first line, and returns it. */
static const char *cut_interpreter(char *line)
{
    char *start = line + 2;
    while (*start == ' ' || *start == '\t')
        start++;
    char *end = start;
    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    *end = '\0';
    return start;
}

enum pg_absence pg_target_inspect(const struct pg_agent_library *library, int directory, const char *path)
{
    char line[FIRST_LINE_SIZE] = "";
    for (int depth = 0; depth < MAX_SCRIPT_DEPTH; depth++) {
        struct stat status = {0};
        if (PG_CALL(SYS_newfstatat, directory, path, &status, AT_EMPTY_PATH) != 0 || !S_ISREG(status.st_mode) ||
            !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
            break;
        int fd = *path ? (int)PG_CALL(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : directory;
        if (fd < 0)
            return fd == -EACCES ? PG_ABSENCE_UNREADABLE : PG_ABSENCE_RESOURCES;
        read_text(fd, 0, line, sizeof line);
        bool is_script = pg_text_after(line, "#!");
        enum pg_absence result = !pg_text_after(line, ELFMAG) ? PG_ABSENCE_NO_PROGRAM
                                 : gains_rights(fd, &status)  ? PG_ABSENCE_PRIVILEGED
                                                              : inspect_elf(library, fd, line);
        if (fd != directory)
            PG_CALL(SYS_close, fd);
        if (!is_script)
            return result;
        directory = AT_FDCWD;
        path = cut_interpreter(line);
    }
    return PG_ABSENCE_NO_PROGRAM;
}

static bool has_name(const struct pg_absence_note *note, const char *name)
{
    for (size_t i = 0; i < sizeof note->name - 1; i++)
        if (note->name[i] != name[i] || !name[i])
            return note->name[i] == name[i];
    return true;
}

void pg_absence_note(struct pg_channel *channel, enum pg_absence reason, const char *path)
{
    if (reason <= PG_ABSENCE_NO_PROGRAM)
        return;
    const char *name = pg_text_file_name(path);
    for (struct pg_absence_note *note = channel->notes; note < channel->notes + PG_CHANNEL_NOTES; note++)
        if (note->reason == reason && has_name(note, name)) {
            note->count++;
            return;
        }
    unsigned index = channel->note_count++;
    if (index >= PG_CHANNEL_NOTES)
        return;
    struct pg_absence_note *note = &channel->notes[index];
    for (size_t i = 0; i < sizeof note->name - 1 && name[i]; i++)
        note->name[i] = name[i];
    note->count = 1;
    note->reason = reason;
    channel->doorbell++;
    PG_CALL(SYS_futex, &channel->doorbell, FUTEX_WAKE, 1);
}
