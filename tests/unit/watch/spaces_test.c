#include "watch/spaces.h"

#include <unistd.h>

#include "test.h"

enum { PROCESSES = 4, ADDRESSES = 40, NO_SUCH_PID = 5000000 };

/* The model knows, for each address, the number of the mapping that holds it and the offset there. */
struct cell {
    uint64_t mapping, offset;
};

static bool is_within_one(const struct cell *cells, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at++)
        if (!cells[at].mapping || cells[at].mapping != cells[start].mapping)
            return false;
    return true;
}

static void map_at_random(struct pg_live_spaces *spaces, int32_t pid, struct cell *cells, uint64_t number,
                          uint64_t *seed)
{
    uint64_t start = random_below(seed, ADDRESSES), end = start + 1 + random_below(seed, (uint32_t)(ADDRESSES - start));
    bool is_file = random_below(seed, 3), is_copy = !is_file && is_within_one(cells, start, end);
    pg_live_spaces_map(spaces, pid,
                       &(struct pg_live_mapping){start, end, 100, is_file ? "/app" : "//anon", .inode = number});
    for (uint64_t at = start; at < end && !is_copy; at++)
        cells[at] = (struct cell){is_file ? number : 0, 100 + at - start};
}

TEST(random_maps_forks_and_execs_agree_with_a_model)
{
    PG_CLEANUP(pg_live_spaces_deinit) struct pg_live_spaces spaces = {0};
    struct cell model[PROCESSES][ADDRESSES] = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 5000; step++) {
        int32_t pid = (int32_t)random_below(&seed, PROCESSES), parent = (pid + 1) % PROCESSES;
        uint32_t kind = random_below(&seed, 12);
        if (kind == 0) {
            pg_live_spaces_exec(&spaces, pid);
            memset(model[pid], 0, sizeof *model);
        } else if (kind == 1) {
            pg_live_spaces_fork(&spaces, parent, pid);
            memcpy(model[pid], model[parent], sizeof *model);
        } else {
            map_at_random(&spaces, pid, model[pid], step, &seed);
        }
        for (int32_t each = 0; each < PROCESSES; each++)
            for (uint64_t at = 0; at < ADDRESSES; at++) {
                const struct pg_live_mapping *found = pg_live_mapping_at(pg_live_space_of(&spaces, each), at);
                assert_int_equal(found ? found->inode : 0, model[each][at].mapping);
                if (found)
                    assert_int_equal(found->offset + at - found->start, model[each][at].offset);
            }
    }
}

TEST(an_ended_process_is_forgotten_once_its_samples_are_counted)
{
    PG_CLEANUP(pg_live_spaces_deinit) struct pg_live_spaces spaces = {0};
    pg_live_spaces_map(&spaces, NO_SUCH_PID, &(struct pg_live_mapping){1, 2, .path = "/app"});
    pg_live_spaces_fork(&spaces, NO_SUCH_PID, getpid());
    pg_live_spaces_prune(&spaces, 100, 90);
    pg_live_spaces_prune(&spaces, 105, 95);
    assert_non_null(pg_live_space_of(&spaces, NO_SUCH_PID));
    pg_live_spaces_prune(&spaces, 120, 110);
    assert_null(pg_live_space_of(&spaces, NO_SUCH_PID));
    assert_non_null(pg_live_mapping_at(pg_live_space_of(&spaces, getpid()), 1));
}

TEST_MAIN(cmocka_unit_test(random_maps_forks_and_execs_agree_with_a_model),
          cmocka_unit_test(an_ended_process_is_forgotten_once_its_samples_are_counted))
