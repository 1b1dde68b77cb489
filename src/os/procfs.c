#include "os/procfs.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "os/cleanup.h"

enum { PATH_SIZE = 128, READ_SIZE = 4096, MAX_CPUS = 1 << 16, KERNEL_THREAD_FLAG = 1 << 21 };

/* The fields of a `stat` file, as proc(5) numbers them. */
enum {
    STATE = 3,
    PARENT,
    SESSION = 6,
    FLAGS = 9,
    USER_TIME = 14,
    SYSTEM_TIME,
    CHILDREN_USER_TIME,
    CHILDREN_SYSTEM_TIME,
    THREAD_COUNT = 20,
    BIRTH = 22,
    CODE_START = 26,
    CODE_END,
    STACK_START,
    CPU = 39
};

bool pg_proc_read(pg_buffer *ret, const char *format, ...)
{
    char path[PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    ret->count = 0;
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size;
    do {
        pg_vec_reserve(ret, ret->count + READ_SIZE);
        size = read(fd, ret->items + ret->count, ret->capacity - ret->count);
        ret->count += (size_t)PG_MAX(size, 0);
    } while (size > 0);
    return size == 0;
}

static int compare_ids(const void *a, const void *b)
{
    return PG_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

pid_t pg_proc_next_id(DIR *directory)
{
    uint64_t id;
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (pg_str_to_decimal(pg_str_of(entry->d_name), &id))
            return (pid_t)id;
    return 0;
}

bool pg_proc_list(pid_t pid, pg_u32s *ret)
{
    char path[PATH_SIZE] = "/proc";
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/task", pid);
    ret->count = 0;
    PG_AUTO_CLOSEDIR DIR *directory = opendir(path);
    for (pid_t id; (id = pg_proc_next_id(directory));)
        pg_vec_push(ret, (uint32_t)id);
    if (ret->count)
        qsort(ret->items, ret->count, sizeof *ret->items, compare_ids);
    return directory;
}

bool pg_thread_status_parse(struct pg_str text, struct pg_thread_status *ret)
{
    pg_str_cut(&text, "(");
    const char *name_end = pg_str_find_last(text, ')'); /* the name may hold any character */
    if (!name_end)
        return false;
    struct pg_str name = pg_str_until(text, name_end);
    text = pg_str_from(text, name.size + 1);
    struct pg_str state = pg_str_cut_word(&text);
    uint64_t fields[CPU + 1] = {0}, tick = PG_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    for (int i = STATE + 1; i <= CPU; i++) {
        struct pg_str word = pg_str_cut_word(&text);
        if (!word.size)
            return false;
        pg_str_to_decimal(word, &fields[i]);
    }
    *ret = (struct pg_thread_status){.state = state.data[0],
                                     .parent = (pid_t)fields[PARENT],
                                     .session = (pid_t)fields[SESSION],
                                     .thread_count = (uint32_t)fields[THREAD_COUNT],
                                     .birth = fields[BIRTH],
                                     .user_time = fields[USER_TIME] * tick,
                                     .system_time = fields[SYSTEM_TIME] * tick,
                                     .image = fields[CODE_START] + 3 * fields[CODE_END] + 5 * fields[STACK_START],
                                     .children_user_time = fields[CHILDREN_USER_TIME] * tick,
                                     .children_system_time = fields[CHILDREN_SYSTEM_TIME] * tick,
                                     .cpu = (uint32_t)fields[CPU],
                                     .is_kernel_thread = fields[FLAGS] & KERNEL_THREAD_FLAG};
    memcpy(ret->name, name.data, PG_MIN(name.size, sizeof ret->name - 1));
    return true;
}

bool pg_thread_status_read(pid_t pid, pid_t tid, struct pg_thread_status *ret)
{
    char path[PATH_SIZE], text[READ_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text);
    return size > 0 && pg_thread_status_parse((struct pg_str){text, (size_t)size}, ret);
}

struct pg_str pg_proc_field(pid_t tid, const char *name, pg_buffer *scratch)
{
    pg_proc_read(scratch, "/proc/%d/status", tid);
    for (struct pg_str text = pg_buffer_str(scratch); text.size;) {
        struct pg_str line = pg_str_cut_line(&text);
        if (pg_str_eat(&line, name) && pg_str_eat(&line, ":"))
            return pg_str_trim(line);
    }
    return (struct pg_str){0};
}

uint64_t pg_proc_number(pid_t tid, const char *name)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    struct pg_str field = pg_proc_field(tid, name, &scratch);
    uint64_t number = 0;
    pg_str_eat_decimal(&field, &number);
    return number;
}

static bool eat_hex_pair(struct pg_str *line, const char *separator, uint64_t *first, uint64_t *second)
{
    struct pg_str word = pg_str_cut_word(line);
    return pg_str_to_hex(pg_str_cut(&word, separator), first) && pg_str_to_hex(word, second);
}

static bool parse_mapping(struct pg_str line, struct pg_code_mapping *ret)
{
    ret->line = line;
    if (!eat_hex_pair(&line, "-", &ret->start, &ret->end))
        return false;
    struct pg_str access = pg_str_cut_word(&line);
    if (access.size != 4 || !pg_str_to_hex(pg_str_cut_word(&line), &ret->offset) ||
        !eat_hex_pair(&line, ":", &ret->major, &ret->minor) || !pg_str_to_decimal(pg_str_cut_word(&line), &ret->inode))
        return false;
    ret->protection = (access.data[2] == 'x' ? PROT_EXEC : 0) | (access.data[0] == 'r' ? PROT_READ : 0) |
                      (access.data[1] == 'w' ? PROT_WRITE : 0);
    ret->flags = access.data[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    pg_str_eat_blanks(&line);
    ret->path = line.size ? line : pg_str_of("//anon");
    return ret->start < ret->end;
}

bool pg_code_mapping_next(struct pg_str *maps, struct pg_code_mapping *ret)
{
    struct pg_code_mapping below = {0};
    while (maps->size) {
        if (!parse_mapping(pg_str_cut_line(maps), ret))
            continue;
        if (ret->protection & PROT_EXEC) {
            ret->file_below = pg_str_equal(below.path, ret->path) ? (struct pg_str){0} : below.path;
            ret->file_below_start = below.start;
            ret->file_below_end = below.end;
            ret->file_below_inode = below.inode;
            return true;
        }
        if (ret->inode && !ret->offset)
            below = *ret;
    }
    return false;
}

uint64_t pg_maps_file_start(struct pg_str maps, uint64_t address, uint64_t inode)
{
    uint64_t start = 0;
    for (struct pg_code_mapping mapping; maps.size;) {
        if (!parse_mapping(pg_str_cut_line(&maps), &mapping) || mapping.inode != inode || mapping.start > address)
            continue;
        start = mapping.offset ? start : mapping.start;
        if (address < mapping.end)
            return start;
    }
    return 0;
}

static bool next_data_is_of(struct pg_str maps, struct pg_str path)
{
    for (struct pg_code_mapping mapping; maps.size;)
        if (parse_mapping(pg_str_cut_line(&maps), &mapping) && !(mapping.protection & PROT_EXEC))
            return pg_str_equal(mapping.path, path);
    return false;
}

void pg_maps_without_copies(struct pg_str maps, pg_buffer *ret)
{
    struct pg_str file = {0};
    for (struct pg_code_mapping mapping; maps.size;) {
        if (!parse_mapping(pg_str_cut_line(&maps), &mapping) || !mapping.inode)
            continue;
        if (mapping.protection & PROT_EXEC && !pg_str_equal(mapping.path, file) && next_data_is_of(maps, file))
            continue;
        file = mapping.path;
        pg_buffer_printf(ret, "%.*s\n", PG_STR_ARGS(mapping.line));
    }
}

char *pg_setting_above(const char *name, uint64_t harmless)
{
    PG_AUTO_FREE char *path = pg_format("%s", name);
    for (char *dot; (dot = strchr(path, '.'));)
        *dot = '/';
    PG_AUTO_FREE pg_buffer file = {0};
    pg_proc_read(&file, "/proc/sys/%s", path);
    struct pg_str text = pg_buffer_str(&file);
    uint64_t value;
    return pg_str_eat_decimal(&text, &value) && value > harmless ? pg_format("%s is %u", name, (unsigned)value) : NULL;
}

bool pg_cpu_list_parse(struct pg_str text, pg_u32s *ret)
{
    for (struct pg_str list = pg_str_cut_line(&text); list.size;) {
        struct pg_str range = pg_str_cut(&list, ",");
        uint64_t first, last;
        if (!pg_str_eat_decimal(&range, &first))
            return false;
        last = first;
        if (range.size && !(pg_str_eat(&range, "-") && pg_str_to_decimal(range, &last)))
            return false;
        if (last < first || last >= MAX_CPUS || ret->count >= MAX_CPUS)
            return false;
        for (uint64_t number = first; number <= last; number++)
            pg_vec_push(ret, (uint32_t)number);
    }
    return true;
}

void pg_online_cpus(pg_u32s *ret)
{
    PG_AUTO_FREE pg_buffer file = {0};
    if (pg_proc_read(&file, "/sys/devices/system/cpu/online") && pg_cpu_list_parse(pg_buffer_str(&file), ret))
        return;
    ret->count = 0;
    for (uint32_t cpu = 0, count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
        pg_vec_push(ret, cpu);
}
