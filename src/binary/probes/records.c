/* Only reading a record shows where the next one starts. So one quick pass finds the records and counts what
 * they hold, and then all threads decode the wanted ones, each straight into its place. */
#include "binary/probes/records.h"

#include "base/cursor.h"
#include "base/location.h"
#include "base/threads.h"

enum { TYPE_MASK = 0x0f, SENTINEL = 0x20, HAS_DISCRIMINATOR = 0x40, RELATIVE = 0x80 };
enum { RECORDS_PER_SLICE = 64 };

/* All that is needed to go on decoding from a place in the section. */
struct record_position {
    struct pg_cursor in;
    uint64_t address;
    bool anchored; /* the address is known */
    bool absolute; /* the section has the old encoding */
    uint32_t next_owner, next_probe;
};

struct record_decoding {
    PG_VEC(struct record_position) wanted; /* first, for PG_AUTO_FREE */
    const struct pg_probe_request *request;
    pg_probe_owners *owners;
    pg_probe_list *probes;
    atomic_bool damaged;
};

static inline void anchor_at(const struct pg_probe_request *request, struct record_position *at, uint64_t guid)
{
    uint32_t start;
    at->anchored = pg_table_find_index(&request->starts, guid, 0, &start);
    at->address = request->text.base + start;
}

/* Returns false for a sentinel, and leaves the probe's pc and owner to the caller. */
static inline bool read_probe(const struct pg_probe_request *request, struct record_position *at, struct pg_probe *ret)
{
    ret->index = (uint32_t)pg_cursor_uleb(&at->in);
    uint8_t flags = pg_cursor_u8(&at->in);
    if (flags & RELATIVE) {
        at->address += pg_cursor_sleb(&at->in);
    } else if (flags & SENTINEL) {
        anchor_at(request, at, pg_cursor_u64(&at->in));
    } else {
        at->address = pg_cursor_u64(&at->in);
        at->anchored = at->absolute = true;
    }
    ret->discriminator = flags & HAS_DISCRIMINATOR ? (uint32_t)pg_cursor_uleb(&at->in) : 0;
    ret->type = flags & TYPE_MASK;
    return !(flags & SENTINEL);
}

/* Passes the probes from the cursor on that are of the usual kind: not too long, with a distance, and neither a
 * sentinel nor with a discriminator. The numbers' lengths cannot be predicted, so it finds all their ends at once.
 * Returns how many it has passed. */
static inline uint64_t skip_usual_probes(struct pg_cursor *in, uint64_t count)
{
    uint64_t passed = 0;
    for (uint64_t bytes; passed < count && pg_cursor_left(in) >= sizeof bytes; passed++) {
        memcpy(&bytes, in->at, sizeof bytes);

        /* The flags have their highest bit set, as if the distance began with them. */
        uint64_t ends = ~bytes & 0x8080808080808080, distance_end = ends & (ends - 1);
        if (!distance_end ||
            (bytes >> __builtin_ctzll(ends) >> 1 & (RELATIVE | SENTINEL | HAS_DISCRIMINATOR)) != RELATIVE)
            break;
        in->at += (unsigned)__builtin_ctzll(distance_end) / 8 + 1;
    }
    return passed;
}

/* Passes a top-level record with all below it, and counts its owners and probes. Only the old encoding needs the
 * address at its end, and there the section's first probe is absolute. */
static struct record_position skip_record(struct record_position at)
{
    static const struct pg_probe_request no_symbols;
    for (uint64_t pending = 1; pending && !at.in.failed; at.next_owner++) {
        pg_cursor_skip(&at.in, sizeof(uint64_t));
        uint64_t probe_count = pg_cursor_uleb(&at.in), child_count = pg_cursor_uleb(&at.in);
        for (struct pg_probe probe; probe_count && !at.in.failed; probe_count--) {
            uint64_t usual = at.absolute ? 0 : skip_usual_probes(&at.in, probe_count);
            at.next_probe += (uint32_t)usual;
            if (!(probe_count -= usual))
                break;
            at.next_probe += read_probe(&no_symbols, &at, &probe);
        }
        if (child_count > pg_cursor_left(&at.in))
            pg_cursor_fail(&at.in);
        pending = pending - 1 + child_count;
        if (pending)
            pg_cursor_uleb(&at.in);
    }
    return at;
}

bool pg_probe_records_list(struct pg_str section, struct pg_mapped_file *mapping, pg_probe_records *ret)
{
    struct record_position at = {.in = pg_cursor_at(section, 0)};
    while (pg_cursor_left(&at.in)) {
        struct pg_cursor ahead = at.in;
        struct record_position next = skip_record(at);
        pg_vec_push(ret,
                    (struct pg_probe_record){pg_cursor_u64(&ahead), pg_cursor_offset(&at.in), at.address, at.absolute,
                                             next.next_owner - at.next_owner, next.next_probe - at.next_probe});
        pg_mapped_file_note_read(mapping, (size_t)(next.in.at - at.in.at));
        at = next;
    }
    return !at.in.failed;
}

/* Returns the numbers of all wanted owners and probes, as those of a position. */
static struct record_position find_wanted(struct record_decoding *decoding)
{
    const struct pg_probe_request *request = decoding->request;
    struct record_position at = {0};
    PG_EACH (record, request->records) {
        if (!pg_table_get(&request->wanted, record->guid, 0))
            continue;
        at.in = pg_cursor_at(request->section, record->offset);
        at.address = record->address;
        at.anchored = at.absolute = record->is_absolute;
        if (!at.absolute)
            anchor_at(request, &at, record->guid);
        pg_vec_push(&decoding->wanted, at);
        at.next_owner += record->owner_count;
        at.next_probe += record->probe_count;
    }
    return at;
}

/* The file may have changed since the first pass, so this does not count on finding what that one found. */
static void decode_record(const struct record_decoding *decoding, struct record_position *at, uint32_t parent,
                          unsigned depth)
{
    const struct pg_probe_request *request = decoding->request;
    struct pg_probe_owner owner = {.parent = parent, .first_probe = at->next_probe};
    owner.site = depth ? (uint32_t)pg_cursor_uleb(&at->in) : 0;
    owner.guid = pg_cursor_u64(&at->in);
    uint64_t probe_count = pg_cursor_uleb(&at->in), child_count = pg_cursor_uleb(&at->in);
    if (depth == PG_MAX_DEPTH / 2 || at->next_owner == decoding->owners->count) {
        pg_cursor_fail(&at->in);
        return;
    }
    struct pg_probe probe = {.owner = at->next_owner++};
    for (; probe_count && !at->in.failed; probe_count--) {
        if (!read_probe(request, at, &probe) || at->next_probe == decoding->probes->count)
            continue;
        probe.pc = at->anchored ? pg_text_pc(request->text, at->address) : PG_EXTERNAL;
        if (request->code)
            pg_code_mark(request->code, probe.pc);
        decoding->probes->items[at->next_probe++] = probe;
    }
    owner.probe_count = at->next_probe - owner.first_probe;
    decoding->owners->items[probe.owner] = owner;
    for (; child_count && !at->in.failed; child_count--)
        decode_record(decoding, at, probe.owner, depth + 1);
}

static struct pg_error *decode_slice(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct record_decoding *decoding = context;
    for (size_t i = first; i < end; i++) {
        struct record_position at = decoding->wanted.items[i];
        const struct record_position *next = &decoding->wanted.items[i + 1];
        decode_record(decoding, &at, PG_NO_OWNER, 0);
        if (at.in.failed || at.next_owner != next->next_owner || at.next_probe != next->next_probe)
            decoding->damaged = true;
    }
    return NULL;
}

struct pg_error *pg_probe_records_read(const struct pg_probe_request *request, pg_probe_owners *owners,
                                       pg_probe_list *probes, bool *damaged)
{
    PG_AUTO_FREE struct record_decoding decoding = {.request = request, .owners = owners, .probes = probes};
    struct record_position end = find_wanted(&decoding);
    size_t count = decoding.wanted.count;
    pg_vec_push(&decoding.wanted, end);
    pg_vec_reserve(owners, end.next_owner);
    pg_vec_reserve(probes, end.next_probe);
    owners->count = end.next_owner;
    probes->count = end.next_probe;
    PG_TRY(pg_parallel_slices(request->threads, count, RECORDS_PER_SLICE, decode_slice, &decoding));
    *damaged = decoding.damaged;
    return NULL;
}
