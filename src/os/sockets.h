/* The sockets on which a process can take requests, from /proc. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A TCP or Unix socket that listens, or a UDP socket that has a port and is not connected. */
struct pg_open_socket {
    unsigned udp_port; /* 0 unless it is a UDP socket */
};

/* Whether `accept` returns true for one of the process's open sockets. */
bool pg_has_open_socket(pid_t pid, bool (*accept)(const struct pg_open_socket *socket, void *context), void *context);

/* Whether the port is in the range from which the kernel gives ports to sockets that ask for none. */
bool pg_port_is_ephemeral(unsigned port);
