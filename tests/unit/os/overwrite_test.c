#include "os/overwrite.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test.h"

/* Moving the file and changing its time gives what a new file with a reused inode looks like. */
TEST(an_input_is_protected_until_its_inode_holds_another_file)
{
    char input[] = "/tmp/profgen-overwrite-XXXXXX";
    close(mkstemp(input));
    PG_AUTO_FREE char *moved = pg_format("%s.moved", input);
    const char *const outputs[] = {moved};
    pg_overwrite_protect_inputs();
    pg_overwrite_note_input(input);

    assert_int_equal(rename(input, moved), 0);
    assert_fails(pg_overwrite_check(outputs, 1), "is an input");

    assert_int_equal(utimensat(AT_FDCWD, moved, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    assert_ok(pg_overwrite_check(outputs, 1));

    assert_int_equal(link(moved, input), 0);
    assert_fails(pg_overwrite_check(outputs, 1), "is an input");
    unlink(input);
    unlink(moved);
}

TEST_MAIN(cmocka_unit_test(an_input_is_protected_until_its_inode_holds_another_file))
