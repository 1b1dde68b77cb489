/* A function's turn is its index in the order. The turns along one context, sorted, form a chain in which each waits
 * for the one before it. So a node adds just two constraints to those of its parent: one with the turn that comes next
 * below its own among its callers, and one with the turn next above. */
#include "profgen/preinline/schedule.h"

#include "base/assert.h"
#include "base/groups.h"
#include "base/heap.h"

#define NO_TURN UINT32_MAX

enum { NODES_PER_TASK = 8192, RECENT_BITS = 13 };

struct constraint_worker {
    PG_OWN_CACHE_LINES;
    pg_u32s earlier, later; /* the two turns of each constraint; one may be listed more than once */
    uint64_t *recent;       /* a cache of the constraints that are listed already */
    pg_u32s path;           /* the turns of the context at hand, outermost first; NO_TURN for one that is a repeat */
    pg_u32s chain;          /* the same, sorted, without NO_TURN */
};

struct schedule {
    const struct pg_context_list *list;
    const pg_u32s *order;
    pg_function_visitor *visit;
    void *context;
    uint32_t *turns; /* by name */
    PG_VEC(struct constraint_worker) workers;
    pg_u32s earlier, later;
    struct pg_groups by_earlier;
    uint32_t *chain_lengths; /* by turn: the most turns that must follow it, one after the other */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    uint32_t *waits_for; /* by turn: how many constraints still hold it back */
    pg_keyeds ready;     /* a heap of turns, with room for all */
    size_t started;
    bool failed;
};

static void add_constraint(struct constraint_worker *worker, uint32_t earlier, uint32_t later)
{
    uint64_t pair = pg_pack(earlier, later), *recent = &worker->recent[pair * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
    if (*recent == pair)
        return;
    *recent = pair;
    pg_vec_push(&worker->earlier, earlier);
    pg_vec_push(&worker->later, later);
}

static size_t place_in_chain(const pg_u32s *chain, uint32_t turn)
{
    size_t at;
    PG_PARTITION(at, chain->count, chain->items[at] < turn);
    return at;
}

static void enter_function(struct constraint_worker *worker, uint32_t turn)
{
    pg_u32s *chain = &worker->chain;
    size_t at = place_in_chain(chain, turn);
    if (at < chain->count && chain->items[at] == turn)
        turn = NO_TURN;
    pg_vec_push(&worker->path, turn);
    if (turn == NO_TURN)
        return;
    if (at)
        add_constraint(worker, chain->items[at - 1], turn);
    if (at < chain->count)
        add_constraint(worker, turn, chain->items[at]);
    pg_vec_push(chain, turn);
    memmove(chain->items + at + 1, chain->items + at, (chain->count - 1 - at) * sizeof *chain->items);
    chain->items[at] = turn;
}

static void leave_function(struct constraint_worker *worker)
{
    pg_u32s *chain = &worker->chain;
    uint32_t turn = worker->path.items[--worker->path.count];
    if (turn == NO_TURN)
        return;
    size_t at = place_in_chain(chain, turn);
    memmove(chain->items + at, chain->items + at + 1, (--chain->count - at) * sizeof *chain->items);
}

static void enter_context(const struct schedule *schedule, struct constraint_worker *worker, const struct pg_node *node)
{
    if (!node->parent)
        return;
    enter_context(schedule, worker, node->parent);
    enter_function(worker, schedule->turns[node->name]);
}

static void find_constraints(void *context, unsigned number, size_t first, size_t end)
{
    const struct schedule *schedule = context;
    const struct pg_context_list *list = schedule->list;
    struct constraint_worker *worker = &schedule->workers.items[number];
    if (!worker->recent)
        worker->recent = pg_alloc(1 << RECENT_BITS, sizeof *worker->recent);
    worker->path.count = worker->chain.count = 0;
    enter_context(schedule, worker, list->nodes[first]->parent);
    for (size_t position = first; position < end; position++) {
        PG_ASSERT(worker->path.count >= list->depths[position]);
        while (worker->path.count > list->depths[position])
            leave_function(worker);
        enter_function(worker, schedule->turns[list->names[position]]);
    }
}

/* The longest chain decides when the threads finish, so its turns go first. */
static void make_ready(struct schedule *schedule, uint32_t turn)
{
    pg_heap_push(&schedule->ready, (struct pg_keyed){~schedule->chain_lengths[turn], turn});
}

static void measure_chains(struct schedule *schedule)
{
    uint32_t *lengths = schedule->chain_lengths = pg_alloc(schedule->order->count, sizeof *lengths);
    for (size_t turn = schedule->order->count; turn--;) {
        struct pg_group constraints = pg_group_of(&schedule->by_earlier, turn);
        PG_EACH (constraint, &constraints)
            lengths[turn] = PG_MAX(lengths[turn], lengths[schedule->later.items[*constraint]] + 1);
    }
}

static void prepare_queue(struct schedule *schedule)
{
    size_t count = schedule->order->count;
    PG_EACH (worker, &schedule->workers) {
        pg_vec_append(&schedule->earlier, worker->earlier.items, worker->earlier.count);
        pg_vec_append(&schedule->later, worker->later.items, worker->later.count);
    }
    pg_groups_init(&schedule->by_earlier, schedule->earlier.items, schedule->earlier.count, count);
    schedule->waits_for = pg_alloc(count, sizeof *schedule->waits_for);
    pg_vec_reserve(&schedule->ready, count + 1);
    measure_chains(schedule);
    PG_EACH (turn, &schedule->later)
        schedule->waits_for[*turn]++;
    for (uint32_t turn = 0; turn < count; turn++)
        if (!schedule->waits_for[turn])
            make_ready(schedule, turn);
}

/* Notes that a turn has ended, unless it is NO_TURN, and waits for another. Returns NO_TURN if there will be none. */
static uint32_t next_turn(struct schedule *schedule, uint32_t ended)
{
    struct pg_group constraints = ended == NO_TURN ? (struct pg_group){0} : pg_group_of(&schedule->by_earlier, ended);
    pthread_mutex_lock(&schedule->lock);
    PG_EACH (constraint, &constraints)
        if (!--schedule->waits_for[schedule->later.items[*constraint]])
            make_ready(schedule, schedule->later.items[*constraint]);
    while (!schedule->ready.count && schedule->started < schedule->order->count && !schedule->failed)
        pthread_cond_wait(&schedule->changed, &schedule->lock);
    bool over = schedule->failed || schedule->started == schedule->order->count;
    uint32_t turn = over ? NO_TURN : (uint32_t)pg_heap_pop(&schedule->ready).value;
    schedule->started += !over;

    /* Each thread that wakes passes the news on, if there is still any. */
    if (schedule->ready.count || schedule->started == schedule->order->count || schedule->failed)
        pthread_cond_signal(&schedule->changed);
    pthread_mutex_unlock(&schedule->lock);
    return turn;
}

struct turn_taker {
    struct schedule *schedule;
    uint32_t turn;
};

/* If memory runs out in the middle of a turn, the other threads must not wait for it. */
static void stop_others_on_failure(struct turn_taker *taker)
{
    if (taker->turn == NO_TURN)
        return;
    pthread_mutex_lock(&taker->schedule->lock);
    taker->schedule->failed = true;
    pthread_cond_signal(&taker->schedule->changed);
    pthread_mutex_unlock(&taker->schedule->lock);
}

static void take_turns(void *context, unsigned worker, size_t first, size_t end)
{
    (void)first, (void)end;
    struct schedule *schedule = context;
    PG_CLEANUP(stop_others_on_failure) struct turn_taker taker = {schedule, NO_TURN};
    while ((taker.turn = next_turn(schedule, taker.turn)) != NO_TURN)
        schedule->visit(schedule->context, worker, schedule->order->items[taker.turn]);
}

static void schedule_deinit(struct schedule *schedule)
{
    free(schedule->turns);
    PG_EACH (worker, &schedule->workers) {
        free(worker->earlier.items);
        free(worker->later.items);
        free(worker->recent);
        free(worker->path.items);
        free(worker->chain.items);
    }
    free(schedule->workers.items);
    free(schedule->earlier.items);
    free(schedule->later.items);
    pg_groups_deinit(&schedule->by_earlier);
    pthread_mutex_destroy(&schedule->lock);
    pthread_cond_destroy(&schedule->changed);
    free(schedule->waits_for);
    free(schedule->chain_lengths);
    free(schedule->ready.items);
}

void pg_visit_functions(const struct pg_context_list *list, const pg_u32s *order, size_t name_count, unsigned threads,
                        pg_function_visitor *visit, void *context)
{
    if (threads == 1) {
        PG_EACH (name, order)
            visit(context, 0, *name);
        return;
    }
    PG_CLEANUP(schedule_deinit) struct schedule schedule = {.list = list,
                                                            .order = order,
                                                            .visit = visit,
                                                            .context = context,
                                                            .lock = PTHREAD_MUTEX_INITIALIZER,
                                                            .changed = PTHREAD_COND_INITIALIZER};
    schedule.turns = pg_realloc(NULL, name_count, sizeof *schedule.turns);
    for (size_t name = 0; name < name_count; name++)
        schedule.turns[name] = NO_TURN;
    for (uint32_t turn = 0; turn < order->count; turn++)
        schedule.turns[order->items[turn]] = turn;
    pg_vec_extend(&schedule.workers, threads);
    pg_for_slices(threads, list->count, NODES_PER_TASK, find_constraints, &schedule);
    prepare_queue(&schedule);
    pg_for_slices(threads, threads, 1, take_turns, &schedule);
}
