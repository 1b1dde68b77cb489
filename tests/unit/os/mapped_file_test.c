#include "os/mapped_file.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test.h"

enum { SIZE = 1 << 18 };

static sigjmp_buf recovery;

static void own_handler(int number)
{
    siglongjmp(recovery, number);
}

/* Maps a file of ones, and returns a descriptor through which the test can change it. */
static int map_new_file(struct pg_mapped_file **ret)
{
    static char ones[SIZE];
    memset(ones, 1, sizeof ones);
    int fd = memfd_create("mapped", 0);
    assert_int_equal(write(fd, ones, sizeof ones), sizeof ones);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    assert_ok(pg_mapped_file_open(path, ret));
    return fd;
}

TEST(lost_pages_read_as_zeros_and_only_their_file_is_blamed)
{
    struct pg_mapped_file *cut, *whole;
    int cut_fd = map_new_file(&cut), whole_fd = map_new_file(&whole);
    assert_int_equal(ftruncate(cut_fd, SIZE / 2), 0);
    const volatile char *bytes = pg_mapped_file_bytes(cut).data;
    assert_int_equal(bytes[SIZE - 1], 0);
    assert_int_equal(bytes[SIZE / 2], 0);
    assert_int_equal(bytes[SIZE / 2 - 1], 1);
    assert_fails(pg_mapped_file_check(cut), "changed while it was being read");
    close(cut_fd); /* now its path leads nowhere, and only the fault tells */
    assert_fails(pg_mapped_file_check(cut), "vanished");
    assert_ok(pg_mapped_file_check(whole));
    pg_mapped_file_close(cut);
    pg_mapped_file_close(whole);
    close(whole_fd);
}

TEST(the_programs_handler_gets_its_own_faults_and_is_put_back)
{
    signal(SIGBUS, own_handler);
    static struct pg_mapped_file *file;
    static int fd;
    fd = map_new_file(&file);
    static const volatile char *beyond_the_end;
    beyond_the_end = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, fd, SIZE);
    if (!sigsetjmp(recovery, 1))
        fail_msg("read %d from beyond the end of a file", *beyond_the_end);
    assert_ok(pg_mapped_file_check(file));
    pg_mapped_file_close(file);
    assert_true(signal(SIGBUS, SIG_DFL) == own_handler);
    munmap((void *)beyond_the_end, SIZE);
    close(fd);
}

TEST(the_handler_can_be_declined)
{
    for (int enabled = 0; enabled < 2; enabled++) {
        signal(SIGBUS, own_handler);
        pg_mapped_file_handle_sigbus(enabled);
        struct pg_mapped_file *file;
        close(map_new_file(&file));
        struct sigaction current;
        sigaction(SIGBUS, NULL, &current);
        assert_int_equal(current.sa_handler != own_handler, enabled);
        pg_mapped_file_close(file);
        assert_true(signal(SIGBUS, SIG_DFL) == own_handler);
    }
}

TEST_MAIN(cmocka_unit_test(the_handler_can_be_declined),
          cmocka_unit_test(lost_pages_read_as_zeros_and_only_their_file_is_blamed),
          cmocka_unit_test(the_programs_handler_gets_its_own_faults_and_is_put_back))
