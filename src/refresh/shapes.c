#include "refresh/shapes.h"

#include "base/sort.h"

void pg_shapes_deinit(struct pg_shapes *shapes)
{
    free(shapes->all.items);
    free(shapes->features.items);
    pg_table_deinit(&shapes->feature_index);
    pg_table_deinit(&shapes->checksums);
    pg_table_deinit(&shapes->borrowed_spots);
}

struct pg_shape *pg_shapes_add(struct pg_shapes *shapes, uint32_t function)
{
    pg_vec_extend(&shapes->all, function + (size_t)1);
    shapes->all.items[function].is_present = true;
    return &shapes->all.items[function];
}

void pg_shapes_add_checksum(struct pg_shapes *shapes, uint32_t function, uint64_t checksum)
{
    struct pg_shape *shape = pg_shapes_add(shapes, function);
    if (!checksum || shape->checksum == checksum)
        return;
    shape->has_other_checksums |= shape->checksum != 0;
    shape->checksum = PG_MAX(shape->checksum, checksum);
    pg_table_put(&shapes->checksums, checksum, function, true);
}

void pg_shapes_add_feature(struct pg_shapes *shapes, struct pg_feature feature)
{
    if (feature.spot == PG_NO_SPOT || !feature.function)
        return;
    uint32_t index = pg_table_find_or_push(&shapes->feature_index, pg_pack(feature.function, feature.spot),
                                           feature.callee, &shapes->features, feature);
    shapes->features.items[index].flags |= feature.flags;
}

PG_DEFINE_SORT_BY(sort_features, struct pg_feature, pg_pack(a->spot, a->callee) < pg_pack(b->spot, b->callee))

void pg_shapes_finish(struct pg_shapes *shapes)
{
    pg_table_deinit(&shapes->feature_index);
    shapes->feature_index = (struct pg_table){0};
    pg_vec_extend(&shapes->all, shapes->names->all.count + 1);
    PG_EACH (feature, &shapes->features)
        shapes->all.items[feature->function].count++;
    uint32_t next = 0;
    PG_EACH (shape, &shapes->all) {
        shape->first = next;
        next += shape->count;
        shape->count = 0;
    }

    struct pg_feature *sorted = pg_alloc(next + (size_t)1, sizeof *sorted);
    PG_EACH (feature, &shapes->features) {
        struct pg_shape *shape = &shapes->all.items[feature->function];
        sorted[shape->first + shape->count++] = *feature;
    }
    free(shapes->features.items);
    shapes->features.items = sorted;
    shapes->features.capacity = next + (size_t)1;
    PG_EACH (shape, &shapes->all)
        sort_features(sorted + shape->first, shape->count);
}

struct pg_features pg_features_within(struct pg_features features, pg_spot first, pg_spot last)
{
    size_t start, end;
    PG_PARTITION(start, features.count, features.items[start].spot < first);
    PG_PARTITION(end, features.count, features.items[end].spot <= last);
    return start < end ? (struct pg_features){features.items + start, end - start} : (struct pg_features){0};
}

const struct pg_feature *pg_features_find(struct pg_features features, pg_spot spot, uint32_t callee)
{
    const struct pg_feature *items = features.items;
    size_t at;
    PG_PARTITION(at, features.count, pg_pack(items[at].spot, items[at].callee) < pg_pack(spot, callee));
    return at < features.count && items[at].spot == spot && items[at].callee == callee ? &items[at] : NULL;
}
