/* The constructor that `profgen build --countable` links into a program or library. It does nothing unless the recorder
 * has set a variable. Then it maps the binary's counting copies, and sends each copied stretch of code to its copy.
 *
 * All that happens before the binary's other code has run, while the process has one thread. Afterwards the program
 * makes no system call and gets no signal for the counting, so it may confine itself as it likes. The system calls here
 * are made directly, so they change no errno and reach no function that the program has replaced. */
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "counters/code_hash.h"
#include "rare/shared.h"
#include "record/software/agent/text.h"

/* The mappings outlast dlclose, so a library that is loaded over and over is counted only this often. */
enum { MAX_LOADS = 200 };

enum { JUMP_OPCODE = 0xe9, JUMP_SIZE = 5 };

/* Where the mappings go if a program lies so low that there is no room below it. This leaves its heap room to grow. */
enum { FAR_ABOVE = 0x70000000 };

__attribute__((used, section(PG_RARE_SECTION), aligned(4))) static const struct {
    Elf64_Nhdr header;
    char name[sizeof PG_RARE_NOTE];
} note = {{sizeof PG_RARE_NOTE, 0, PG_RARE_VERSION}, PG_RARE_NOTE};

/* These are weak, so that a binary links whether or not they exist. */
extern char *pg_secure_getenv(const char *name) __asm__("secure_getenv") __attribute__((weak));
extern unsigned long pg_getauxval(unsigned long type) __asm__("getauxval") __attribute__((weak));
extern const Elf64_Ehdr pg_own_header __asm__("__ehdr_start") __attribute__((weak, visibility("hidden")));

typedef int32_t unaligned_distance __attribute__((aligned(1), may_alias));

/* The number is loaded just before the instruction, because the agent stays out of code whose system calls it cannot
 * tell. */
#define WITH_SIX(number, a, b, c, d, e, f, ...)                                                                        \
    ({                                                                                                                 \
        long values[] = {(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)}, result;                    \
        register long fourth __asm__("r10") = values[3], fifth __asm__("r8") = values[4],                              \
                             sixth __asm__("r9") = values[5];                                                          \
        __asm__ volatile("mov %1, %%eax\n syscall"                                                                     \
                         : "=&a"(result)                                                                               \
                         : "i"(number), "D"(values[0]), "S"(values[1]), "d"(values[2]), "r"(fourth), "r"(fifth),       \
                           "r"(sixth)                                                                                  \
                         : "rcx", "r11", "memory");                                                                    \
        result;                                                                                                        \
    })
#define SYSTEM_CALL(...) WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static void *at_address(long address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* See PG_RARE_VARIABLE. */
struct recorder_setting {
    uint64_t pid, file, inode, knock, filters;
};

/* From /proc/thread-self/status. */
struct own_status {
    uint64_t threads, tracer, filters;
    bool has_shadow_stack;
};

/* This binary in this process. */
struct own_binary {
    long bias, start, code;
    uint64_t code_size;
};

/* Before Linux 5.9 the file tells only whether there is any filter. */
static void take_status_line(const char *line, struct own_status *status)
{
    const char *value;
    if ((value = pg_text_after(line, "Threads:\t")))
        status->threads = pg_text_take_number(&value, 10);
    else if ((value = pg_text_after(line, "TracerPid:\t")))
        status->tracer = pg_text_take_number(&value, 10);
    else if ((value = pg_text_after(line, "Seccomp:\t")))
        status->filters = pg_text_take_number(&value, 10) != 0;
    else if ((value = pg_text_after(line, "Seccomp_filters:\t")))
        status->filters = pg_text_take_number(&value, 10);
    else if (pg_text_after(line, "x86_Thread_features:\tshstk"))
        status->has_shadow_stack = true;
}

/* It makes only the system calls with which the dynamic linker has just loaded a library. */
static void read_status(struct own_status *ret)
{
    char piece[256], line[32];
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    size_t used = 0;
    for (long size; (size = SYSTEM_CALL(SYS_read, fd, piece, sizeof piece)) > 0;)
        for (long i = 0; i < size; i++)
            if (piece[i] == '\n') { /* NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult) */
                line[used] = '\0';
                take_status_line(line, ret);
                used = 0;
            } else if (used < sizeof line - 1) {
                line[used++] = piece[i];
            }
    SYSTEM_CALL(SYS_close, fd);
}

/* False unless the binary has exactly one executable segment, which is readable and not writable. */
static bool find_own_binary(struct own_binary *ret)
{
    ret->start = (long)&pg_own_header;
    const Elf64_Phdr *segments = at_address(ret->start + (long)pg_own_header.e_phoff), *code = NULL;
    for (const Elf64_Phdr *segment = segments; segment < segments + pg_own_header.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !segment->p_offset && segment->p_filesz)
            ret->bias = ret->start - (long)segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (code || segment->p_flags != (PF_R | PF_X))
            return false;
        code = segment;
    }
    if (!code)
        return false;
    ret->code = ret->bias + (long)code->p_vaddr;
    ret->code_size = code->p_memsz;
    return true;
}

static bool is_loaded_too_often(struct pg_rare_plan *plan)
{
    uint64_t pid = (uint64_t)SYSTEM_CALL(SYS_getpid);
    atomic_uint_least64_t *loader = &plan->loaders[pid % PG_RARE_LOADERS];
    if (*loader >> 32 != pid)
        *loader = pid << 32;
    return (uint32_t)++*loader > MAX_LOADS;
}

static bool is_near(long distance)
{
    return distance == (int32_t)distance;
}

/* Fills the copies, and fixes their distances to the binary. False if one of them, or a patch, would not reach. */
static bool place_copies(const struct pg_rare_plan *plan, const char *file, long copies, long text)
{
    const uint64_t *from = (const uint64_t *)(file + plan->copies_offset);
    volatile uint64_t *to = at_address(copies); /* so that the compiler makes no call of memcpy from the loop */
    for (uint64_t i = 0; i < plan->copies_size / sizeof *from; i++)
        to[i] = from[i];
    const struct pg_rare_patch *patches = (const void *)(file + plan->copies_offset + plan->copies_size);
    const uint32_t *fixups = (const uint32_t *)(patches + plan->patch_count);
    bool reaches = true;
    for (uint64_t i = 0; i < plan->fixup_count; i++) {
        unaligned_distance *field = at_address(copies + fixups[i]);
        long distance = *field + text - copies;
        reaches &= is_near(distance);
        *field = (int32_t)distance;
    }
    for (uint64_t i = 0; i < plan->patch_count; i++)
        reaches &= is_near(copies + patches[i].copy - (text + patches[i].pc + JUMP_SIZE));
    return reaches;
}

static void patch_code(const struct pg_rare_plan *plan, const char *file, long copies, long text)
{
    const struct pg_rare_patch *patches = (const void *)(file + plan->copies_offset + plan->copies_size);
    for (uint64_t i = 0; i < plan->patch_count; i++) {
        long address = text + patches[i].pc;
        *(uint8_t *)at_address(address) = JUMP_OPCODE;
        *(unaligned_distance *)at_address(address + 1) = (int32_t)(copies + patches[i].copy - (address + JUMP_SIZE));
    }
}

/* The code stays executable while it is written, since this function is part of it. */
static enum pg_rare_outcome fill_and_patch(const struct pg_rare_plan *plan, const char *file, long fd,
                                           const struct own_binary *binary, long area)
{
    long copies = area + (long)plan->counts_size, text = binary->bias + (long)plan->text_base;
    if (!place_copies(plan, file, copies, text) ||
        SYSTEM_CALL(SYS_mmap, area, plan->counts_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                    plan->counts_offset) != area)
        return PG_RARE_NO_ROOM;
    long first_page = binary->code & -PG_RARE_PAGE_SIZE, size = binary->code + (long)binary->code_size - first_page;
    if (SYSTEM_CALL(SYS_mprotect, copies, plan->copies_size, PROT_READ | PROT_EXEC) != 0 ||
        SYSTEM_CALL(SYS_mprotect, first_page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return PG_RARE_READ_ONLY;
    patch_code(plan, file, copies, text);
    SYSTEM_CALL(SYS_mprotect, first_page, size, PROT_READ | PROT_EXEC);
    return PG_RARE_COUNTED;
}

static enum pg_rare_outcome carry_out(struct pg_rare_plan *plan, const char *file, long fd,
                                      const struct own_binary *binary, const struct own_status *status)
{
    if (status->threads != 1)
        return PG_RARE_THREADS;
    if (status->tracer)
        return PG_RARE_TRACED;
    if (status->has_shadow_stack)
        return PG_RARE_SHADOW_STACK;
    if (is_loaded_too_often(plan))
        return PG_RARE_RELOADED;
    long size = (long)(plan->counts_size + plan->copies_size);
    const long hints[] = {binary->start > size ? binary->start - size : 0,
                          binary->start < FAR_ABOVE ? binary->start + FAR_ABOVE : 0};
    enum pg_rare_outcome outcome = PG_RARE_NO_ROOM;
    for (size_t i = 0; i < sizeof hints / sizeof *hints && outcome == PG_RARE_NO_ROOM; i++) {
        long area = SYSTEM_CALL(SYS_mmap, hints[i], size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (area < 0)
            break;
        outcome = fill_and_patch(plan, file, fd, binary, area);
        if (outcome != PG_RARE_COUNTED)
            SYSTEM_CALL(SYS_munmap, area, size);
    }
    return outcome;
}

/* A plan is carried out only on exactly the bytes for which it was made, and so never twice. */
static void follow_own_plan(char *file, long fd, const struct own_status *status)
{
    struct pg_rare_header *header = (struct pg_rare_header *)file;
    struct own_binary binary = {0};
    if (header->version != PG_RARE_VERSION || !find_own_binary(&binary))
        return;
    for (struct pg_rare_plan *plan = header->plans; plan < header->plans + header->plan_count; plan++)
        if (plan->code_size == binary.code_size &&
            plan->code_hash == pg_code_hash(at_address(binary.code), binary.code_size)) {
            plan->outcomes[carry_out(plan, file, fd, &binary, status)]++;
            return;
        }
}

/* Once the recorder has ended, another process may get its pid, so the inode is checked before the file is opened. */
static void open_plans(const struct recorder_setting *setting, const struct own_status *status)
{
    bool is_confined = status->filters != setting->filters;
    char path[64];
    char *end = pg_text_put(pg_text_put_number(pg_text_put(path, "/proc/"), setting->pid), "/fd/");
    pg_text_put(pg_text_put_number(end, is_confined ? setting->knock : setting->file), "");
    struct stat facts;
    facts.st_ino = 0; /* an initializer could become a call of memset */
    facts.st_mode = 0;
    facts.st_size = 0;
    if (!is_confined && (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &facts) != 0 || !S_ISREG(facts.st_mode) ||
                         facts.st_ino != setting->inode))
        return;
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, (is_confined ? O_RDONLY : O_RDWR) | O_CLOEXEC);
    if (fd < 0)
        return;
    long file = is_confined ? -1 : SYSTEM_CALL(SYS_mmap, 0, facts.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    if (file >= 0) {
        follow_own_plan(at_address(file), fd, status);
        SYSTEM_CALL(SYS_munmap, file, facts.st_size);
    }
    SYSTEM_CALL(SYS_close, fd);
}

/* A static program has no dynamic linker before it, so it cannot know that any system call is allowed. A program that
 * has gained privileges gets nothing from secure_getenv. */
__attribute__((constructor(101))) static void profgen_start_counting(void)
{
    const char *value = pg_secure_getenv && pg_getauxval ? pg_secure_getenv(PG_RARE_VARIABLE) : NULL;
    if (!value || !&pg_own_header || !pg_getauxval(AT_BASE))
        return;
    struct recorder_setting setting;
    setting.pid = pg_text_take_number(&value, 10);
    setting.file = pg_text_take_number(&value, 10);
    setting.inode = pg_text_take_number(&value, 10);
    setting.knock = pg_text_take_number(&value, 10);
    setting.filters = pg_text_take_number(&value, 10);
    struct own_status status = {0};
    read_status(&status);
    open_plans(&setting, &status);
}
