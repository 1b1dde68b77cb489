/* Converts a recording, adds it to an earlier profile if there is one, and prints each function's hottest line.
 *
 *     cc hottest.c $(pkg-config --cflags --libs libprofgen) -o hottest
 *     ./hottest ./app perf.data app.prof */
#include <inttypes.h>
#include <profgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void check(struct profgen_error *error)
{
    if (error) {
        fprintf(stderr, "hottest: %s\n", profgen_error_message(error));
        profgen_error_free(error);
        exit(1);
    }
}

static void warn(void *context, const char *message)
{
    fprintf(context, "hottest: warning: %s\n", message);
}

static void print(const struct profgen_profile *profile, const struct profgen_node *node, int depth)
{
    struct profgen_location at, hottest = {0};
    uint64_t count, most = 0;
    for (size_t i = 0; profgen_line(node, i, &at, &count); i++) {
        hottest = count > most ? at : hottest;
        most = count > most ? count : most;
    }
    printf("%*s%s at %u: total %" PRIu64 ", head %" PRIu64 ", line %u ran %" PRIu64 " times\n", depth, "",
           profgen_name(profile, node), profgen_call_site(node).line, profgen_total_count(node),
           profgen_head_count(node), hottest.line, most);
    const char *callee;
    for (size_t i = 0; profgen_call(profile, node, i, &at, &callee, &count); i++)
        printf("%*s line %u called %s %" PRIu64 " times\n", depth, "", at.line, callee, count);
    for (size_t i = 0; profgen_child(profile, node, i); i++)
        print(profile, profgen_child(profile, node, i), depth + 1);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: hottest BINARY RECORDING PROFILE (with libprofgen %s)\n", profgen_version());
        return 1;
    }
    const char *recording = argv[2];
    struct profgen_generate_options options = {.size = sizeof options,
                                               .binary = argv[1],
                                               .recordings = &recording,
                                               .recording_count = 1,
                                               .warn = warn,
                                               .context = stderr};
    struct profgen_profile *profile, *earlier;
    check(profgen_generate(&options, &profile));
    if (access(argv[3], F_OK) == 0) {
        check(profgen_read(argv[3], &earlier));
        check(profgen_merge(profile, earlier, 1));
        profgen_free(earlier);
    }
    check(profgen_write(profile, argv[3], "extbinary"));
    for (size_t i = 0; profgen_child(profile, NULL, i); i++)
        print(profile, profgen_child(profile, NULL, i), 0);
    profgen_free(profile);
    return 0;
}
