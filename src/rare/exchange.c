#include "rare/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "os/cleanup.h"
#include "os/procfs.h"

/* A daemon may knock long after the recorder's pid has gone to another process. Few have a descriptor this high. */
enum { KNOCK_DESCRIPTOR = 937 };

/* An inherited filter cannot be read without privileges, so a child finds out what it does. A call that merely fails
 * does no harm, and the program reports it. */
static struct pg_error *check_own_filters(uint64_t *ret_count)
{
    *ret_count = pg_proc_number(getpid(), "Seccomp") ? PG_MAX(pg_proc_number(getpid(), "Seccomp_filters"), 1) : 0;
    if (!*ret_count)
        return NULL;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* it leaves no core if the filter kills it */
        void *page = mmap(NULL, PG_RARE_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(page, PG_RARE_PAGE_SIZE, PROT_READ | PROT_EXEC);
        /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec) */
        mprotect(page, PG_RARE_PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
        _exit(0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return pg_error_system(errno, "start", "a process");
    return status == 0
               ? NULL
               : pg_error_new(PG_ERROR_UNSUPPORTED, "a seccomp filter kills programs that change their own code\n"
                                                    "count rare code outside this sandbox");
}

static uint64_t size_of_code(const struct pg_counting_plan *plan)
{
    return pg_rare_whole_pages(plan->copies.bytes.count + plan->patches.count * sizeof *plan->patches.items +
                               plan->copies.fixups.count * sizeof *plan->copies.fixups.items);
}

static void put_plan(char *file, struct pg_rare_plan *entry, const struct pg_counting_plan *plan, uint64_t offset)
{
    const struct pg_rare_copies *copies = &plan->copies;
    entry->code_hash = plan->code_hash;
    entry->code_size = pg_rare_code_segment(plan->binary->elf)->size;
    entry->text_base = plan->binary->text.base;
    entry->counts_offset = offset;
    entry->counts_size = copies->counts_size;
    entry->copies_offset = offset + copies->counts_size;
    entry->copies_size = copies->bytes.count;
    entry->patch_count = plan->patches.count;
    entry->fixup_count = copies->fixups.count;
    char *end = mempcpy(file + entry->copies_offset, copies->bytes.items, copies->bytes.count);
    end = mempcpy(end, plan->patches.items, plan->patches.count * sizeof *plan->patches.items);
    memcpy(end, copies->fixups.items, copies->fixups.count * sizeof *copies->fixups.items);
}

static struct pg_error *open_knock(struct pg_rare_exchange *exchange)
{
    PG_AUTO_CLOSE int low = memfd_create("profgen-knock", MFD_CLOEXEC);
    if (low < 0 || (exchange->knock = fcntl(low, F_DUPFD_CLOEXEC, KNOCK_DESCRIPTOR)) < 0)
        return pg_error_system(errno, "create", "a file in memory");
    PG_AUTO_FREE char *path = pg_format("/proc/self/fd/%d", exchange->knock);
    exchange->watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    return exchange->watcher < 0 || inotify_add_watch(exchange->watcher, path, IN_OPEN) < 0
               ? pg_error_system(errno, "watch", "a file in memory")
               : NULL;
}

struct pg_error *pg_rare_exchange_open(struct pg_rare_exchange *exchange, const struct pg_counting_plan *plans,
                                       size_t count)
{
    uint64_t filters;
    PG_TRY(check_own_filters(&filters));
    PG_TRY(open_knock(exchange));
    uint64_t size = pg_rare_whole_pages(sizeof(struct pg_rare_header) + count * sizeof(struct pg_rare_plan));
    for (size_t i = 0; i < count; i++) {
        pg_vec_push(&exchange->counts_offsets, size);
        size += plans[i].copies.counts_size + size_of_code(&plans[i]);
    }

    /* If the file could shrink, every counted process would get SIGBUS. */
    struct stat facts;
    int file = exchange->file = memfd_create("profgen-counts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || fchmod(file, 0600) != 0 || ftruncate(file, (off_t)size) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0 || fstat(file, &facts) != 0)
        return pg_error_system(errno, "create", "a file in memory");
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        return pg_error_system(errno, "map", "a file in memory");
    exchange->bytes = bytes;
    exchange->size = size;
    struct pg_rare_header *header = bytes;
    header->version = PG_RARE_VERSION;
    header->plan_count = count;
    for (size_t i = 0; i < count; i++)
        put_plan(exchange->bytes, &header->plans[i], &plans[i], exchange->counts_offsets.items[i]);
    exchange->setting =
        pg_format("%d,%d,%ju,%d,%" PRIu64, (int)getpid(), file, (uintmax_t)facts.st_ino, exchange->knock, filters);
    return NULL;
}

unsigned pg_rare_exchange_outcomes(const struct pg_rare_exchange *exchange, size_t plan, enum pg_rare_outcome outcome)
{
    return ((const struct pg_rare_header *)exchange->bytes)->plans[plan].outcomes[outcome];
}

bool pg_rare_exchange_was_knocked(const struct pg_rare_exchange *exchange)
{
    struct inotify_event event;
    return read(exchange->watcher, &event, sizeof event) > 0;
}

void pg_rare_exchange_close(struct pg_rare_exchange *exchange)
{
    if (exchange->bytes)
        munmap(exchange->bytes, exchange->size);
    pg_close(&exchange->watcher);
    pg_close(&exchange->knock);
    pg_close(&exchange->file);
    free(exchange->counts_offsets.items);
    free(exchange->setting);
}
