#include "collect/match_index.h"

#include "base/buffer.h"

enum trait_kind { BUILD_ID, SAME_FILE, NAME, SHAPE, IN_KERNEL };

/* A trait is its kind and then its value, as bytes. */
static struct pg_str spell(pg_buffer *out, enum trait_kind kind, struct pg_str value)
{
    /* perf pads a short build id with zeros, and cuts a long one. */
    if (kind == BUILD_ID) {
        value.size = PG_MIN(value.size, PG_RECORDED_BUILD_ID_SIZE);
        while (value.size && !value.data[value.size - 1])
            value.size--;
    }
    pg_vec_push(out, (char)kind);
    pg_buffer_put(out, value);
    return pg_buffer_str(out);
}

#define BYTES_OF(object) ((struct pg_str){(const char *)&(object), sizeof(object)})

static uint32_t add_trait(struct pg_match_index *index, enum trait_kind kind, struct pg_str value)
{
    PG_AUTO_FREE pg_buffer text = {0};
    uint32_t trait = pg_str_set_intern(&index->traits, spell(&text, kind, value));
    pg_vec_extend(&index->first_link, trait + (size_t)1);
    return trait;
}

static void link_to(struct pg_match_index *index, uint32_t trait, uint32_t number)
{
    pg_vec_extend(&index->links, 1);
    pg_vec_push(&index->links, (struct pg_match_link){number, index->first_link.items[trait]});
    index->first_link.items[trait] = (uint32_t)index->links.count - 1;
}

void pg_match_index_add(struct pg_match_index *index, const struct pg_binary_identity *identity, uint32_t number,
                        bool certain_only)
{
    const struct pg_elf *elf = identity->binary->elf;
    if (elf->build_id.size)
        link_to(index, add_trait(index, BUILD_ID, elf->build_id), number);
    if (identity->exists)
        link_to(index, add_trait(index, SAME_FILE, BYTES_OF(identity->file)), number);
    if (identity->runs_in_kernel && !certain_only)
        link_to(index, add_trait(index, IN_KERNEL, pg_str_of("")), number);

    /* Even without a link, a known name or shape is the reason to look at the mapped file's build id. */
    for (size_t i = 0; i < PG_LENGTH(identity->names); i++) {
        uint32_t trait = add_trait(index, NAME, identity->names[i]);
        if (!certain_only)
            link_to(index, trait, number);
    }
    PG_EACH (shape, &identity->shapes) {
        uint64_t extent[] = {shape->offset, shape->size};
        uint32_t trait = add_trait(index, SHAPE, BYTES_OF(extent));
        if (!certain_only)
            link_to(index, trait, number);
    }
}

static uint32_t find_trait(const struct pg_match_index *index, enum trait_kind kind, struct pg_str value)
{
    PG_AUTO_FREE pg_buffer text = {0};
    return pg_str_set_find(&index->traits, spell(&text, kind, value));
}

static void list_linked(const struct pg_match_index *index, uint32_t trait, pg_u32s *ret)
{
    for (uint32_t at = trait ? index->first_link.items[trait] : 0; at; at = index->links.items[at].next)
        pg_vec_push(ret, index->links.items[at].binary);
}

void pg_match_index_find(const struct pg_match_index *index, struct pg_mapping_identity *mapped, pg_u32s *ret)
{
    const struct pg_mapping *mapping = mapped->mapping;
    if (mapping->build_id.size)
        list_linked(index, find_trait(index, BUILD_ID, mapping->build_id), ret);
    if (mapping->in_kernel) {
        list_linked(index, find_trait(index, IN_KERNEL, pg_str_of("")), ret);
        return;
    }
    if (mapped->exists)
        list_linked(index, find_trait(index, SAME_FILE, BYTES_OF(mapped->file)), ret);

    uint64_t extent[] = {mapping->offset, mapping->size};
    uint32_t name = find_trait(index, NAME, pg_str_base_name(mapping->path));
    uint32_t shape = find_trait(index, SHAPE, BYTES_OF(extent));
    if (!name && !shape)
        return;
    list_linked(index, name, ret);

    /* Many small libraries have the same shape, which says nothing once either build id is known. */
    const struct pg_elf *on_disk = pg_mapping_file_on_disk(mapped);
    if (on_disk && on_disk->build_id.size)
        list_linked(index, find_trait(index, BUILD_ID, on_disk->build_id), ret);
    else
        list_linked(index, shape, ret);
}

void pg_match_index_deinit(struct pg_match_index *index)
{
    pg_str_set_deinit(&index->traits);
    free(index->first_link.items);
    free(index->links.items);
}
