#include "os/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

/* Pages are dropped when a sixth of the file has been read, but within these bounds. Each drop costs the faults
 * that bring back the pages still in use. */
enum { DROPS_PER_FILE = 6, MIN_READ_BEFORE_DROP = 8 << 20, MAX_READ_BEFORE_DROP = 64 << 20 };

struct pg_mapped_file {
    LIST_ENTRY(pg_mapped_file) link;
    char *start; /* NULL if the file is empty; it is then not in the list */
    size_t size;
    struct stat status; /* when it was opened */
    atomic_bool lost_pages;
    atomic_size_t read_since_drop;
    char path[];
};

/* The handler may take the lock, because it does so only for a faulting read, and no holder of the lock reads a mapped
 * file. */
static struct {
    pthread_mutex_t lock;
    LIST_HEAD(, pg_mapped_file) files;
    bool declined; /* see pg_mapped_file_handle_sigbus */
    bool handling;
    struct sigaction previous;
    size_t page_size;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Puts zeros from the page of `address` to the end of its file. False if the address is in none of our files. */
static bool replace_lost_pages(const void *address)
{
    bool replaced = false;
    pthread_mutex_lock(&watch.lock);
    for (struct pg_mapped_file *file = LIST_FIRST(&watch.files); file; file = LIST_NEXT(file, link)) {
        size_t offset = ((uintptr_t)address - (uintptr_t)file->start) & -watch.page_size;
        if (offset < file->size) {
            file->lost_pages = true;
            replaced = mmap(file->start + offset, file->size - offset, PROT_READ,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
            break;
        }
    }
    pthread_mutex_unlock(&watch.lock);
    return replaced;
}

/* Does what would have happened without our handler. A fault cannot be ignored; a signal that was sent can. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    void (*handler)(int) = watch.previous.sa_handler;
    bool sent = info->si_code <= 0;
    if (handler == SIG_IGN && sent)
        return;
    if (handler == SIG_DFL || handler == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (watch.previous.sa_flags & SA_SIGINFO) {
        watch.previous.sa_sigaction(number, info, context);
    } else {
        handler(number);
    }
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    if (info->si_code != BUS_ADRERR || !replace_lost_pages(info->si_addr))
        pass_on(number, info, context);
    errno = saved;
}

void pg_mapped_file_handle_sigbus(bool enabled)
{
    pthread_mutex_lock(&watch.lock);
    watch.declined = !enabled;
    pthread_mutex_unlock(&watch.lock);
}

static void start_watching(struct pg_mapped_file *file)
{
    pthread_mutex_lock(&watch.lock);
    if (!watch.handling && !watch.declined) {
        watch.page_size = (size_t)sysconf(_SC_PAGESIZE);
        struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
        watch.handling = sigaction(SIGBUS, &action, &watch.previous) == 0;
    }
    LIST_INSERT_HEAD(&watch.files, file, link);
    pthread_mutex_unlock(&watch.lock);
}

/* A handler that the program has installed over ours stays. It may call ours, so ours is not installed again. */
static void stop_watching(struct pg_mapped_file *file)
{
    pthread_mutex_lock(&watch.lock);
    LIST_REMOVE(file, link);
    struct sigaction current;
    if (LIST_EMPTY(&watch.files) && sigaction(SIGBUS, NULL, &current) == 0 && current.sa_sigaction == on_bus_error)
        watch.handling = sigaction(SIGBUS, &watch.previous, NULL) != 0;
    pthread_mutex_unlock(&watch.lock);
}

static struct pg_error *map(struct pg_mapped_file *file, int fd)
{
    if (fd < 0 || fstat(fd, &file->status) != 0)
        return pg_error_system(errno, "open", file->path);
    if (!S_ISREG(file->status.st_mode) || !file->status.st_size)
        return NULL;
    void *start = mmap(NULL, (size_t)file->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return pg_error_system(errno, "map", file->path);
    file->start = start;
    file->size = (size_t)file->status.st_size;
    start_watching(file);
    return NULL;
}

struct pg_error *pg_mapped_file_open(const char *path, struct pg_mapped_file **ret)
{
    size_t path_size = strlen(path) + 1;
    struct pg_mapped_file *file = pg_alloc(1, sizeof *file + path_size);
    memcpy(file->path, path, path_size);

    /* Without O_NONBLOCK, a path from the debug information that names a FIFO would hang. The descriptor is not kept,
     * since a binary may have more .dwo files than a process may have descriptors. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct pg_error *error = map(file, fd);
    if (fd >= 0)
        close(fd);
    if (error)
        free(file);
    else
        *ret = file;
    return error;
}

void pg_mapped_file_close(struct pg_mapped_file *file)
{
    if (file && file->start) {
        stop_watching(file);
        munmap(file->start, file->size);
    }
    free(file);
}

struct pg_str pg_mapped_file_bytes(const struct pg_mapped_file *file)
{
    return (struct pg_str){file->start ? file->start : "", file->size};
}

/* False if the path no longer leads to the file that was mapped. */
static bool current_status(const struct pg_mapped_file *file, struct stat *ret)
{
    return file->start && stat(file->path, ret) == 0 && ret->st_dev == file->status.st_dev &&
           ret->st_ino == file->status.st_ino;
}

bool pg_mapped_file_was_cut(const struct pg_mapped_file *file)
{
    struct stat now;
    return file->lost_pages || (current_status(file, &now) && now.st_size < file->status.st_size);
}

void pg_mapped_file_drop_pages(struct pg_mapped_file *file)
{
    atomic_store(&file->read_since_drop, 0);
    if (file->start)
        madvise(file->start, file->size, MADV_DONTNEED);
}

void pg_mapped_file_note_read(struct pg_mapped_file *file, size_t size)
{
    if (!file)
        return;
    size_t limit = PG_MIN(PG_MAX(file->size / DROPS_PER_FILE, MIN_READ_BEFORE_DROP), MAX_READ_BEFORE_DROP);
    if (atomic_fetch_add(&file->read_since_drop, size) + size >= limit)
        pg_mapped_file_drop_pages(file);
}

/* A file that was rewritten in place, or cut within its last page, raises no signal. */
static bool was_written(const struct pg_mapped_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    if (!current_status(file, &now))
        return false;
    return now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

struct pg_error *pg_mapped_file_check(const struct pg_mapped_file *file)
{
    if (was_written(file))
        return pg_error_new(PG_ERROR_SYSTEM,
                            "%s: changed while it was being read\nwait for the build or copy that writes it to end, "
                            "and try again",
                            file->path);
    if (file->lost_pages)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "%s: part of it vanished while it was being read\nit was cut short, or its disk or "
                            "network file system failed; try again",
                            file->path);
    return NULL;
}
