/* Sends the requests on standard input to the server at a port of 127.0.0.1, and prints a checksum of the replies. It
 * does not wait for a reply before it sends more, so the server is never idle. The last request must end the session.
 */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)atoi(argv[1])), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof address) != 0) {
        perror("replay");
        return 1;
    }
    static unsigned char bytes[1 << 16];
    ssize_t size;
    if (fork() == 0) {
        while ((size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0)
            if (write(server, bytes, (size_t)size) != size)
                return 1;
        return size < 0;
    }
    unsigned long sum = 0;
    while ((size = read(server, bytes, sizeof bytes)) > 0)
        for (ssize_t i = 0; i < size; i++)
            sum += bytes[i];
    printf("%lu\n", sum);
    int status;
    return size < 0 || wait(&status) < 0 || status != 0;
}
