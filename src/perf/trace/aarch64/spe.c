/* The packets of the Statistical Profiling Extension, as the Arm Architecture Reference Manual defines them.
 *
 * A record is a series of packets that ends with a timestamp or an end packet, and zeros may pad it anywhere. A packet
 * is a header byte and a little-endian payload. Nothing marks the start of a record. So after damage the decoder tries
 * each further byte, until it finds a whole record that is sound and begins as the earlier ones did. */
#include "base/cursor.h"
#include "perf/trace/decoder.h"

enum { KIND_SPE = 4, INSTRUCTION_SIZE = 4, LONGEST_RECORD = 2048 };

enum packet_header {
    PADDING = 0x00,
    END = 0x01,
    EXTENSION = 0x20, /* to 0x23: more bits of the next header's index */
    EVENTS = 0x42,    /* with any size of payload */
    DATA_SOURCE = 0x43,
    OPERATION = 0x48, /* to 0x4b */
    BRANCH = 0x4a,
    CONTEXT = 0x64, /* to 0x67: the first for a kernel at exception level 1, and the second for one at level 2 */
    TIMESTAMP = 0x71,
    LATENCY = 0x98, /* to 0x9f */
    ADDRESS = 0xb0, /* to 0xb7 */
};

/* A record has at most one packet for each of these. */
enum spe_field {
    FIELD_PC,
    FIELD_TARGET,
    FIELD_PREVIOUS_TARGET = 4,
    FIELD_FIRST_LATENCY = 8,
    FIELD_EVENTS = 16,
    FIELD_DATA_SOURCE,
    FIELD_OPERATION,
    FIELD_TIMESTAMP,
    FIELD_FIRST_CONTEXT,
    FIELD_EXTENDED = 24, /* a CPU's own addresses and latencies, of which there may be several */
    FIELD_UNKNOWN,
};

enum { CONFIG_JITTER = 1 << 16, CONFIG2_MIN_LATENCY = 0xffff };
enum { IS_CONDITIONAL = 1 << 0 };
enum { WAS_RETIRED = 1 << 1, WAS_NOT_TAKEN = 1 << 6, WAS_MISPREDICTED = 1 << 7 };

struct spe_record {
    uint32_t present; /* a bit for each field */
    uint64_t fields[FIELD_UNKNOWN];
    bool is_branch;
};

enum record_state { SOUND, BROKEN, UNFINISHED };

bool pg_trace_kind_is_known(uint32_t kind)
{
    return kind == KIND_SPE;
}

bool pg_trace_has_jitter(uint64_t config)
{
    return config & CONFIG_JITTER;
}

/* Linux's driver calls them event_filter, min_latency and inv_event_filter. */
bool pg_trace_filters_are_fair(uint64_t config1, uint64_t config2, uint64_t config3)
{
    return !(config1 & ~(uint64_t)WAS_RETIRED) && !(config2 & CONFIG2_MIN_LATENCY) &&
           !(config3 & ~(uint64_t)WAS_NOT_TAKEN);
}

static enum spe_field field_of(uint8_t header, bool is_extended)
{
    bool is_address = (header & ~7) == ADDRESS;
    if (is_address || (header & ~7) == LATENCY)
        return is_extended ? FIELD_EXTENDED : (is_address ? FIELD_PC : FIELD_FIRST_LATENCY) + (header & 7);
    if ((header & ~0x30) == EVENTS)
        return FIELD_EVENTS;
    if ((header & ~0x30) == DATA_SOURCE)
        return FIELD_DATA_SOURCE;
    if ((header & ~3) == OPERATION)
        return FIELD_OPERATION;
    if ((header & ~3) == CONTEXT)
        return FIELD_FIRST_CONTEXT + (header & 3);
    return header == TIMESTAMP ? FIELD_TIMESTAMP : FIELD_UNKNOWN;
}

static bool has_field(const struct spe_record *record, enum spe_field field)
{
    return record->present >> field & 1;
}

static uint64_t field_or(const struct spe_record *record, enum spe_field field, uint64_t otherwise)
{
    return has_field(record, field) ? record->fields[field] : otherwise;
}

/* The top byte of the payload tells the exception level. In the address itself it repeats the bit below it. */
static uint64_t address_in(const struct spe_record *record, enum spe_field field)
{
    return (uint64_t)((int64_t)(field_or(record, field, 0) << 8) >> 8);
}

static enum record_state judge(const struct spe_record *record)
{
    uint64_t all =
        address_in(record, FIELD_PC) | address_in(record, FIELD_TARGET) | address_in(record, FIELD_PREVIOUS_TARGET);
    return has_field(record, FIELD_PC) && all % INSTRUCTION_SIZE == 0 ? SOUND : BROKEN;
}

/* Reads the record that `bytes` start with, and if it is sound says how long it is. */
static enum record_state read_record(struct pg_str bytes, struct spe_record *ret, size_t *ret_size)
{
    const uint8_t *start = (const uint8_t *)bytes.data, *at = start, *end = at + PG_MIN(bytes.size, LONGEST_RECORD);
    ret->present = 0;
    ret->is_branch = false;
    for (bool is_extended = false; at < end;) {
        uint8_t header = *at++;
        if (header == PADDING || (header & ~3) == EXTENSION) {
            is_extended = header > EXTENSION;
            continue;
        }
        if (header != END) {
            enum spe_field field = field_of(header, is_extended);
            size_t size = (size_t)1 << (header >> 4 & 3);
            if (field == FIELD_UNKNOWN || (field != FIELD_EXTENDED && has_field(ret, field)))
                return BROKEN;
            if (size > (size_t)(end - at))
                break;
            struct pg_cursor payload = pg_cursor_at((struct pg_str){(const char *)at, size}, 0);
            ret->fields[field] = pg_cursor_fixed(&payload, size);
            ret->present |= 1U << field;
            ret->is_branch |= header == BRANCH;
            at += size;
            is_extended = false;
        }
        if (header == END || header == TIMESTAMP) {
            *ret_size = (size_t)(at - start);
            return judge(ret);
        }
    }
    return bytes.size < LONGEST_RECORD ? UNFINISHED : BROKEN;
}

static void add_record(const struct spe_record *record, struct pg_trace_contents *contents)
{
    uint64_t events = field_or(record, FIELD_EVENTS, WAS_RETIRED), pc = address_in(record, FIELD_PC);
    if (!record->is_branch || !(events & WAS_RETIRED)) {
        contents->others++;
        return;
    }
    /* Some CPUs call other branches not taken too. */
    bool was_taken = !(events & WAS_NOT_TAKEN && record->fields[FIELD_OPERATION] & IS_CONDITIONAL);
    enum pg_prediction prediction = events & WAS_MISPREDICTED ? PG_MISPREDICTED : PG_PREDICTED;
    struct pg_trace_branch branch = {
        .branch = {pc, was_taken ? address_in(record, FIELD_TARGET) : pc + INSTRUCTION_SIZE},
        .previous_target = address_in(record, FIELD_PREVIOUS_TARGET),
        .ticks = field_or(record, FIELD_TIMESTAMP, 0),
        .thread = (int32_t)field_or(record, FIELD_FIRST_CONTEXT + 1, field_or(record, FIELD_FIRST_CONTEXT, UINT32_MAX)),
        .prediction = (char)(was_taken ? prediction : PG_NOT_TAKEN),
    };
    pg_vec_push(&contents->branches, branch);
}

static uint64_t size_without_padding(const char *bytes, size_t size)
{
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] != PADDING;
    return count;
}

static uint64_t records_in(uint64_t size, uint64_t usual_size)
{
    return usual_size ? (size + usual_size / 2) / usual_size : 0;
}

static void end_damage(struct pg_trace_decoder *decoder, struct pg_trace_contents *contents)
{
    uint64_t count = PG_MIN(records_in(decoder->damage.all, decoder->usual.all),
                            records_in(decoder->damage.without_padding, decoder->usual.without_padding));
    contents->broken += decoder->damage.all ? PG_MAX(count, 1) : 0;
    decoder->damage = (struct pg_trace_size){0};
}

void pg_trace_skip(const struct pg_trace_decoder *decoder, uint64_t size, struct pg_trace_contents *contents)
{
    contents->broken += records_in(size, decoder->usual.all);
}

/* Returns how many bytes it is done with, which is 0 if it needs more. */
static size_t decode_next(struct pg_trace_decoder *decoder, struct pg_str bytes, bool is_end,
                          struct pg_trace_contents *contents)
{
    uint8_t header = (uint8_t)bytes.data[0];
    bool is_damaged = decoder->damage.all;
    if (header == PADDING || (header == END && !is_damaged)) {
        decoder->damage.all += is_damaged;
        return 1;
    }
    struct spe_record record;
    size_t size = 0;
    bool may_start = !is_damaged || !decoder->usual_header || header == decoder->usual_header;
    enum record_state state = may_start ? read_record(bytes, &record, &size) : BROKEN;
    if (state == UNFINISHED && !is_end)
        return 0;
    if (state != SOUND) {
        decoder->damage.all++;
        decoder->damage.without_padding++;
        return 1;
    }
    if (is_damaged || !decoder->usual.all) {
        decoder->usual = (struct pg_trace_size){size, size_without_padding(bytes.data, size)};
        end_damage(decoder, contents);
    } else {
        decoder->usual_header = header;
    }
    add_record(&record, contents);
    return size;
}

void pg_trace_decode(struct pg_trace_decoder *decoder, struct pg_str piece, bool is_end,
                     struct pg_trace_contents *contents)
{
    pg_buffer_put(&decoder->pending, piece);
    struct pg_str rest = pg_buffer_str(&decoder->pending);
    for (size_t size; rest.size && (size = decode_next(decoder, rest, is_end, contents));)
        rest = pg_str_from(rest, size);
    if (rest.size)
        memmove(decoder->pending.items, rest.data, rest.size);
    decoder->pending.count = rest.size;
    if (is_end)
        end_damage(decoder, contents);
}
