#include "writer/propeller/ext_tsp.h"

#include "base/heap.h"
#include "base/table.h"

/* The lengths are in bytes. These are Propeller's values. */
static const double longest_forward_jump = 1024, longest_backward_jump = 680;
static const double jump_weight = 0.1;

/* A cut changes the score of the chain's own edges, which takes too long to find out for a long chain. */
enum { LONGEST_CUT_CHAIN = 128 };

/* The ways of joining a chain X, which is cut into a head and a tail, with a chain Y. Without a cut, the tail is empty.
 */
enum chain_piece { HEAD, TAIL, OTHER, PIECES };
static const enum chain_piece arrangements[][PIECES] = {
    {HEAD, OTHER, TAIL}, {TAIL, HEAD, OTHER}, {OTHER, TAIL, HEAD}, {TAIL, OTHER, HEAD}};

struct joining {
    double gain;
    uint32_t cut_chain, other_chain;
    uint32_t head_length; /* in blocks */
    const enum chain_piece *arrangement;
};

/* The edges between two chains, in either direction. */
struct chain_link {
    uint32_t chains[2];
    pg_u32s edges; /* empty once the link is gone */
    struct joining best;
};

struct chain {
    pg_u32s blocks; /* empty once it has become a part of another */
    pg_u32s inner_edges, links;
    uint64_t size;
    double count, score;
};

struct block_place {
    uint32_t chain, position;
    uint64_t offset; /* from the start of the chain */
};

struct chaining {
    const struct pg_layout_graph *graph;
    struct block_place *places;
    PG_VEC(struct chain) chains; /* each has the index of a block that it began with */
    PG_VEC(struct chain_link) links;
    struct pg_table link_by_chains;
    pg_keyeds by_gain; /* a heap of links; an entry whose key is not the link's present one is stale */
};

static void chaining_deinit(struct chaining *chaining)
{
    PG_EACH (chain, &chaining->chains) {
        free(chain->blocks.items);
        free(chain->inner_edges.items);
        free(chain->links.items);
    }
    PG_EACH (link, &chaining->links)
        free(link->edges.items);
    free(chaining->places);
    free(chaining->chains.items);
    free(chaining->links.items);
    pg_table_deinit(&chaining->link_by_chains);
    free(chaining->by_gain.items);
}

static double edge_score(const struct pg_layout_graph *graph, const struct pg_layout_edge *edge, uint64_t from_start,
                         uint64_t to_start)
{
    uint64_t from_end = from_start + PG_MAX(graph->nodes.items[edge->from].size, 1);
    if (from_end == to_start)
        return (double)edge->count;
    double share = from_end < to_start ? 1 - (double)(to_start - from_end) / longest_forward_jump
                                       : 1 - (double)(from_end - to_start) / longest_backward_jump;
    return share > 0 ? jump_weight * share * (double)edge->count : 0;
}

static enum chain_piece piece_of(const struct joining *joining, struct block_place place)
{
    return place.chain != joining->cut_chain ? OTHER : place.position < joining->head_length ? HEAD : TAIL;
}

/* The score that some edges would have after the joining. */
static double score_after(const struct chaining *chaining, const struct joining *joining, const pg_u32s *edges)
{
    const struct chain *cut = &chaining->chains.items[joining->cut_chain];
    bool has_tail = joining->head_length < cut->blocks.count;
    uint64_t head_size = has_tail ? chaining->places[cut->blocks.items[joining->head_length]].offset : cut->size;
    uint64_t sizes[PIECES] = {head_size, cut->size - head_size, chaining->chains.items[joining->other_chain].size};
    uint64_t shifts[PIECES], start = 0;
    for (int i = 0; i < PIECES; start += sizes[joining->arrangement[i++]])
        shifts[joining->arrangement[i]] = start;
    shifts[TAIL] -= head_size;

    double score = 0;
    PG_EACH (index, edges) {
        const struct pg_layout_edge *edge = &chaining->graph->edges.items[*index];
        struct block_place from = chaining->places[edge->from], to = chaining->places[edge->to];
        score += edge_score(chaining->graph, edge, from.offset + shifts[piece_of(joining, from)],
                            to.offset + shifts[piece_of(joining, to)]);
    }
    return score;
}

static void consider(const struct chaining *chaining, struct chain_link *link, struct joining joining)
{
    const struct chain *cut = &chaining->chains.items[joining.cut_chain];
    struct block_place entry = chaining->places[0];
    if ((entry.chain == joining.cut_chain || entry.chain == joining.other_chain) &&
        piece_of(&joining, entry) != joining.arrangement[0])
        return;
    joining.gain = score_after(chaining, &joining, &link->edges);
    if (joining.head_length < cut->blocks.count)
        joining.gain += score_after(chaining, &joining, &cut->inner_edges) - cut->score;
    if (joining.gain > link->best.gain)
        link->best = joining;
}

/* Only the cuts that let one of the link's edges fall through are tried. */
static void consider_cuts(const struct chaining *chaining, struct chain_link *link, uint32_t cut, uint32_t other)
{
    uint32_t length = (uint32_t)chaining->chains.items[cut].blocks.count;
    const pg_u32s *others = &chaining->chains.items[other].blocks;
    consider(chaining, link, (struct joining){0, cut, other, length, arrangements[0]});
    for (size_t i = 0; i < link->edges.count && length <= LONGEST_CUT_CHAIN; i++) {
        const struct pg_layout_edge *edge = &chaining->graph->edges.items[link->edges.items[i]];
        uint32_t head_length = edge->to == others->items[0]        ? chaining->places[edge->from].position + 1
                               : edge->from == pg_vec_last(others) ? chaining->places[edge->to].position
                                                                   : 0;
        for (size_t way = 0; head_length && head_length < length && way < PG_LENGTH(arrangements); way++)
            consider(chaining, link, (struct joining){0, cut, other, head_length, arrangements[way]});
    }
}

static void weigh_link(struct chaining *chaining, uint32_t index)
{
    struct chain_link *link = &chaining->links.items[index];
    link->best.gain = 0;
    consider_cuts(chaining, link, link->chains[0], link->chains[1]);
    consider_cuts(chaining, link, link->chains[1], link->chains[0]);
    if (link->best.gain > 0)
        pg_heap_push(&chaining->by_gain, (struct pg_keyed){pg_largest_first(link->best.gain), index});
}

/* Makes the link if there is none. That moves all the others. */
static struct chain_link *link_between(struct chaining *chaining, uint32_t a, uint32_t b)
{
    uint32_t index, low = PG_MIN(a, b), high = PG_MAX(a, b);
    if (!pg_table_find_index(&chaining->link_by_chains, low, high, &index)) {
        index = (uint32_t)chaining->links.count;
        pg_vec_push(&chaining->links, (struct chain_link){.chains = {low, high}});
        pg_table_put_index(&chaining->link_by_chains, low, high, index);
        pg_vec_push(&chaining->chains.items[a].links, index);
        pg_vec_push(&chaining->chains.items[b].links, index);
    }
    return &chaining->links.items[index];
}

static void place_blocks(struct chaining *chaining, uint32_t index)
{
    struct chain *chain = &chaining->chains.items[index];
    chain->size = 0;
    for (uint32_t i = 0; i < chain->blocks.count; i++) {
        chaining->places[chain->blocks.items[i]] = (struct block_place){index, i, chain->size};
        chain->size += PG_MAX(chaining->graph->nodes.items[chain->blocks.items[i]].size, 1);
    }
    chain->score = 0;
    PG_EACH (inner, &chain->inner_edges) {
        const struct pg_layout_edge *edge = &chaining->graph->edges.items[*inner];
        chain->score +=
            edge_score(chaining->graph, edge, chaining->places[edge->from].offset, chaining->places[edge->to].offset);
    }
}

/* Gives the edges of the chain `gone` to the chain `kept`. */
static void move_edges(struct chaining *chaining, uint32_t kept, uint32_t gone)
{
    struct chain *to = &chaining->chains.items[kept], *from = &chaining->chains.items[gone];
    pg_vec_append(&to->inner_edges, from->inner_edges.items, from->inner_edges.count);
    PG_EACH (index, &from->links) {
        struct chain_link old = chaining->links.items[*index];
        uint32_t neighbour = old.chains[old.chains[0] == gone];
        if (!old.edges.count)
            continue;
        pg_u32s *edges = neighbour == kept ? &to->inner_edges : &link_between(chaining, kept, neighbour)->edges;
        pg_vec_append(edges, old.edges.items, old.edges.count);
        chaining->links.items[*index].edges.count = 0;
    }
}

static void join(struct chaining *chaining, struct joining joining)
{
    struct chain *cut = &chaining->chains.items[joining.cut_chain],
                 *other = &chaining->chains.items[joining.other_chain];
    const uint32_t *starts[PIECES] = {cut->blocks.items, cut->blocks.items + joining.head_length, other->blocks.items};
    size_t lengths[PIECES] = {joining.head_length, cut->blocks.count - joining.head_length, other->blocks.count};
    PG_AUTO_FREE pg_u32s joined = {0};
    for (int i = 0; i < PIECES; i++)
        pg_vec_append(&joined, starts[joining.arrangement[i]], lengths[joining.arrangement[i]]);

    bool keeps_cut = cut->blocks.count >= other->blocks.count;
    uint32_t kept = keeps_cut ? joining.cut_chain : joining.other_chain;
    struct chain *chain = keeps_cut ? cut : other;
    chain->count = cut->count + other->count;
    cut->blocks.count = other->blocks.count = 0;
    pg_vec_append(&chain->blocks, joined.items, joined.count);
    move_edges(chaining, kept, keeps_cut ? joining.other_chain : joining.cut_chain);
    place_blocks(chaining, kept);

    size_t live = 0;
    PG_EACH (index, &chain->links)
        if (chaining->links.items[*index].edges.count)
            chain->links.items[live++] = *index;
    chain->links.count = live;
    PG_EACH (index, &chain->links)
        weigh_link(chaining, *index);
}

static void start_chains(struct chaining *chaining)
{
    const struct pg_layout_graph *graph = chaining->graph;
    chaining->places = pg_alloc(graph->nodes.count, sizeof *chaining->places);
    pg_vec_extend(&chaining->chains, graph->nodes.count);
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        pg_vec_push(&chaining->chains.items[i].blocks, i);
        chaining->chains.items[i].count = (double)graph->nodes.items[i].count;
        place_blocks(chaining, i);
    }
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        struct chain_link *link = link_between(chaining, graph->edges.items[i].from, graph->edges.items[i].to);
        pg_vec_push(&link->edges, i);
    }
    for (uint32_t i = 0; i < chaining->links.count; i++)
        weigh_link(chaining, i);
}

void pg_ext_tsp_order(const struct pg_layout_graph *graph, pg_u32s *ret)
{
    PG_CLEANUP(chaining_deinit) struct chaining chaining = {.graph = graph};
    start_chains(&chaining);
    while (chaining.by_gain.count) {
        struct pg_keyed top = pg_heap_pop(&chaining.by_gain);
        const struct chain_link *link = &chaining.links.items[top.value];
        if (link->edges.count && top.key == pg_largest_first(link->best.gain))
            join(&chaining, link->best);
    }

    /* After the entry's chain come the others, by their counts for each byte. */
    PG_AUTO_FREE pg_keyeds order = {0};
    for (uint32_t i = 0; i < chaining.chains.count; i++) {
        const struct chain *chain = &chaining.chains.items[i];
        uint64_t key = i == chaining.places[0].chain ? 0 : pg_largest_first(chain->count / (double)chain->size);
        if (chain->blocks.count)
            pg_vec_push(&order, (struct pg_keyed){key, i});
    }
    pg_sort_keyed(order.items, order.count);
    PG_EACH (next, &order) {
        const pg_u32s *blocks = &chaining.chains.items[next->value].blocks;
        pg_vec_append(ret, blocks->items, blocks->count);
    }
}
