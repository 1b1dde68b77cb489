/* The index offers every binary that a comparison with each one would match, and few others. */
#include "collect/match_index.h"

#include "test.h"

enum { BINARIES = 40, PAGE = 4096 };

static const char *const paths[] = {"/absent/a", "/absent/b", "/gone/a", "/absent/vmlinux", "/absent/snd-hda.ko"};
static const char *const kernel_paths[] = {PG_KERNEL_NAME "_text", "[snd_hda]", "[other]"};
static const char ids[][32] = {"\1\2\3\4\5\6\7\10", "\1\2\3\4\5\6\7\11", "twenty bytes or more than that"};

struct fake_binary {
    struct pg_segment segment;
    struct pg_elf elf;
    struct pg_binary binary;
    struct pg_binary_identity identity;
};

static void make_binary(struct fake_binary *fake, const char *path, struct pg_str id, uint64_t pages,
                        enum pg_elf_kind kind, bool is_kernel)
{
    *fake =
        (struct fake_binary){.segment = {.address = PAGE, .offset = PAGE, .size = pages * PAGE, .executable = true}};
    fake->elf = (struct pg_elf){.path = (char *)path, .kind = kind, .build_id = id, .segments = {&fake->segment, 1, 1}};
    fake->binary.elf = &fake->elf;
    pg_binary_identity_init(&fake->identity, &fake->binary, is_kernel);
}

/* Empty one time in four. A recording pads or cuts a build id to its own size. */
static struct pg_str random_id(uint64_t *seed, bool recorded)
{
    uint32_t choice = random_below(seed, PG_LENGTH(ids) + 1);
    if (choice == PG_LENGTH(ids))
        return pg_str_of("");
    return recorded ? (struct pg_str){ids[choice], PG_RECORDED_BUILD_ID_SIZE} : pg_str_of(ids[choice]);
}

static struct pg_mapping random_mapping(uint64_t *seed)
{
    struct pg_mapping mapping = {.offset = PAGE, .in_kernel = !random_below(seed, 4)};
    mapping.start = (uint64_t)PAGE << random_below(seed, 2);
    mapping.size = (uint64_t)PAGE << random_below(seed, 3);
    mapping.build_id = random_id(seed, true);
    mapping.path = pg_str_of(mapping.in_kernel ? kernel_paths[random_below(seed, PG_LENGTH(kernel_paths))]
                                               : paths[random_below(seed, PG_LENGTH(paths))]);
    return mapping;
}

static bool holds(const pg_u32s *numbers, uint32_t number)
{
    PG_EACH (item, numbers)
        if (*item == number)
            return true;
    return false;
}

TEST(no_match_is_missed)
{
    uint64_t seed = 1, matches[PG_MATCH_BUILD_ID + 1] = {0};
    static struct fake_binary fakes[BINARIES];
    PG_CLEANUP(pg_match_index_deinit) struct pg_match_index index = {0};
    for (uint32_t i = 0; i < BINARIES; i++) {
        const char *path = paths[random_below(&seed, PG_LENGTH(paths))];
        struct pg_str id = random_id(&seed, false);
        uint64_t pages = 1 + random_below(&seed, 3);
        make_binary(&fakes[i], path, id, pages, (enum pg_elf_kind)(i % 3), i % 7 == 0);
        pg_match_index_add(&index, &fakes[i].identity, i, false);
    }
    for (int round = 0; round < 500; round++) {
        struct pg_mapping mapping = random_mapping(&seed);
        PG_CLEANUP(pg_mapping_identity_deinit) struct pg_mapping_identity mapped = pg_mapping_identify(&mapping);
        PG_AUTO_FREE pg_u32s offered = {0};
        pg_match_index_find(&index, &mapped, &offered);
        for (uint32_t i = 0; i < BINARIES; i++) {
            enum pg_match match = pg_mapping_match(&mapped, &fakes[i].identity);
            matches[match]++;
            assert_true(match == PG_MATCH_NONE || holds(&offered, i));
        }
    }
    assert_true(matches[PG_MATCH_OTHER_BUILD] && matches[PG_MATCH_PERHAPS_BY_SHAPE] && matches[PG_MATCH_NAME] &&
                matches[PG_MATCH_BUILD_ID]);
    for (uint32_t i = 0; i < BINARIES; i++)
        pg_binary_identity_deinit(&fakes[i].identity);
}

TEST(a_found_binary_is_not_offered_for_its_name_or_shape)
{
    struct fake_binary fake;
    make_binary(&fake, paths[0], pg_str_of(ids[0]), 1, PG_ELF_POSITION_INDEPENDENT, false);
    PG_CLEANUP(pg_match_index_deinit) struct pg_match_index index = {0};
    pg_match_index_add(&index, &fake.identity, 7, true);
    for (size_t id = 0; id < 2; id++) {
        struct pg_mapping mapping = {
            .size = PAGE, .offset = PAGE, .path = pg_str_of(paths[0]), .build_id = pg_str_of(ids[id])};
        PG_CLEANUP(pg_mapping_identity_deinit) struct pg_mapping_identity mapped = pg_mapping_identify(&mapping);
        PG_AUTO_FREE pg_u32s offered = {0};
        pg_match_index_find(&index, &mapped, &offered);
        assert_int_equal(holds(&offered, 7), id == 0);
    }
    pg_binary_identity_deinit(&fake.identity);
}

TEST_MAIN(cmocka_unit_test(no_match_is_missed), cmocka_unit_test(a_found_binary_is_not_offered_for_its_name_or_shape))
