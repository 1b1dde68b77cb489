#include "base/quote.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

static void assert_quoted(char *quoted, const char *want)
{
    assert_string_equal(quoted, want);
    free(quoted);
}

TEST(only_words_that_need_quotes_get_them)
{
    assert_quoted(pg_shell_word("-fprofile-use=out/a.prof"), "-fprofile-use=out/a.prof");
    assert_quoted(pg_shell_word(""), "''");
    assert_quoted(pg_shell_word("it's $(x)"), "'it'\\''s $(x)'");
    assert_quoted(pg_shell_word("=ls"), "'=ls'");
    assert_quoted(pg_shell_word("a\n'\\\xff"), "$'a\\012\\047\\134\\377'");
}

TEST(a_path_is_never_taken_for_an_option)
{
    assert_quoted(pg_shell_path("-o x"), "./'-o x'");
    assert_quoted(pg_shell_path("@args"), "./@args");
    assert_quoted(pg_shell_path("-"), "-");
    assert_quoted(pg_shell_path("dir/-o"), "dir/-o");
}

static void read_output_of_bash(const char *command, pg_buffer *ret)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        dup2(ends[1], STDOUT_FILENO);
        execlp("bash", "bash", "-c", command, NULL);
        _exit(127);
    }
    close(ends[1]);
    char bytes[4096];
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)) > 0;)
        pg_vec_append(ret, bytes, (size_t)size);
    close(ends[0]);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(bash_reads_random_words_back_from_one_printable_line)
{
    static const char alphabet[] = "07 '\"\\$`(){}[]*?~#!;&|=-\n\t\x1b\x7f\xc3\xa9";
    uint64_t seed = 1;
    PG_AUTO_FREE pg_buffer command = {0}, want = {0}, got = {0}, printable = {0};
    pg_buffer_text(&command, "printf %s/");
    for (int i = 0; i < 2000; i++) {
        char word[8] = "";
        for (uint32_t size = random_below(&seed, sizeof word); size--;)
            word[size] = alphabet[random_below(&seed, sizeof alphabet - 1)];
        pg_vec_push(&command, ' ');
        pg_buffer_shell_word(&command, word);
        pg_buffer_printf(&want, "%s/", word);
    }
    pg_buffer_printable(&printable, pg_buffer_str(&command));
    assert_true(pg_str_equal(pg_buffer_str(&printable), pg_buffer_str(&command)));
    pg_vec_push(&command, 0);
    read_output_of_bash(command.items, &got);
    assert_true(pg_str_equal(pg_buffer_str(&got), pg_buffer_str(&want)));
}

TEST_MAIN(cmocka_unit_test(only_words_that_need_quotes_get_them), cmocka_unit_test(a_path_is_never_taken_for_an_option),
          cmocka_unit_test(bash_reads_random_words_back_from_one_printable_line))
