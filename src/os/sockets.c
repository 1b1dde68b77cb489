#include "os/sockets.h"

#include "os/cleanup.h"
#include "os/procfs.h"

enum { ADDRESS_COLUMN = 1, STATE_COLUMN = 3 };

/* The tables of /proc/PID/net, with the state of a socket that takes requests, and the column that identifies it. */
static const struct socket_table {
    const char *name, *open_state;
    int inode_column;
    bool is_udp;
} socket_tables[] = {
    {"tcp", "0A", 9, false}, {"tcp6", "0A", 9, false},       {"udp", "07", 9, true},
    {"udp6", "07", 9, true}, {"unix", "00010000", 6, false},
};

static struct pg_str column_of(const char *line, int column)
{
    struct pg_str rest = pg_str_of(line), word = {0};
    rest = pg_str_cut_line(&rest);
    for (int i = 0; i <= column; i++)
        word = pg_str_cut_word(&rest);
    return word;
}

static bool find_open(pid_t pid, const struct socket_table *table, struct pg_str inode, struct pg_open_socket *ret)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/net/%s", (int)pid, table->name);
    PG_AUTO_FCLOSE FILE *file = fopen(line, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = pg_str_equal(column_of(line, table->inode_column), inode) &&
                pg_str_is(column_of(line, STATE_COLUMN), table->open_state);
    uint64_t port = 0; /* NOLINT(clang-analyzer-unix.Stream): the analyzer does not see cleanups */
    if (found && table->is_udp) {
        struct pg_str address = column_of(line, ADDRESS_COLUMN);
        pg_str_cut(&address, ":");
        found = pg_str_to_hex(address, &port) && port;
    }
    ret->udp_port = (unsigned)port;
    return found;
}

bool pg_has_open_socket(pid_t pid, bool (*accept)(const struct pg_open_socket *socket, void *context), void *context)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/fd", (int)pid);
    PG_AUTO_CLOSEDIR DIR *descriptors = opendir(text);
    int directory = descriptors ? dirfd(descriptors) : -1;
    bool found = false;
    for (struct dirent *entry; directory >= 0 && !found && (entry = readdir(descriptors));) {
        ssize_t size = readlinkat(directory, entry->d_name, text, sizeof text);
        struct pg_str inode = {text, size > 0 ? (size_t)size : 0};
        struct pg_open_socket socket;
        if (pg_str_eat(&inode, "socket:[") && pg_str_eat_suffix(&inode, "]"))
            for (size_t i = 0; !found && i < PG_LENGTH(socket_tables); i++)
                found = find_open(pid, &socket_tables[i], inode, &socket) && accept(&socket, context);
    }
    return found;
}

bool pg_port_is_ephemeral(unsigned port)
{
    PG_AUTO_FREE pg_buffer file = {0};
    pg_proc_read(&file, "/proc/sys/net/ipv4/ip_local_port_range");
    struct pg_str text = pg_buffer_str(&file), line = pg_str_cut_line(&text);
    uint64_t first, last;
    return pg_str_to_decimal(pg_str_cut_word(&line), &first) && pg_str_to_decimal(pg_str_cut_word(&line), &last) &&
           port >= first && port <= last;
}
