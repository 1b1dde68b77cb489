#include "base/inflate/pieces.h"

#include "base/memory.h"

/* The lanes are checked against the stream's end only so often. They stay this many bytes away from it. */
enum { STEPS_PER_CHECK = 256, END_MARGIN = 8 * STEPS_PER_CHECK + 2 * PG_LONGEST_BLOCK_HEADER };

struct piece_decoder {
    struct pg_lanes lanes; /* it comes first, so that a rare step finds the rest */
    struct pg_block_codes codes[PG_LANES];
    struct pg_inflate_piece *pieces;
    uint64_t stops[PG_LANES]; /* a lane starts no block from here on; 0 once it has ended */
    uint64_t limit;           /* of all positions */
};

static void fill_match_entries(struct pg_step_tables *tables, unsigned symbol, unsigned code, unsigned length)
{
    struct pg_symbol_values lengths = pg_match_lengths_of(symbol);
    unsigned bits = length + lengths.extra_bits;
    for (unsigned rest = 0; bits <= PG_MAIN_TABLE_BITS && rest < 1U << (PG_MAIN_TABLE_BITS - length); rest++) {
        tables->main[rest << length | code] = (lengths.first + rest % (1U << lengths.extra_bits)) << 8 | bits;
    }
}

/* The table for one more bit is the table so far twice, and then the codes of that length. */
static void fill_main_table(struct pg_step_tables *tables, const struct pg_huffman_code *code)
{
    struct {
        unsigned symbol, code, length;
    } matches[PG_MOST_SYMBOLS - PG_END_OF_BLOCK];
    size_t match_count = 0;
    tables->main[0] = PG_RARE_SYMBOL;
    tables->literals[0] = 0;
    const uint16_t *symbol = code->symbols;
    for (unsigned length = 1, next = 0; length <= PG_MAIN_TABLE_BITS; length++, next *= 2) {
        memcpy(tables->main + (1 << (length - 1)), tables->main, sizeof *tables->main << (length - 1));
        memcpy(tables->literals + (1 << (length - 1)), tables->literals, sizeof *tables->literals << (length - 1));
        for (const uint16_t *end = symbol + code->counts[length]; symbol < end; symbol++) {
            unsigned reversed = pg_huffman_reverse(next++, length);
            if (*symbol < PG_END_OF_BLOCK) {
                tables->literals[reversed] = (uint16_t)((unsigned)*symbol << 8 | PG_LITERAL_MARK | length);
                tables->main[reversed] = (unsigned)*symbol << 24 | PG_LITERAL_MARK | length;
            } else if (*symbol > PG_END_OF_BLOCK) {
                matches[match_count++] = (__typeof__(*matches)){*symbol, reversed, length};
            }
        }
    }
    for (size_t i = 0; i < match_count; i++)
        fill_match_entries(tables, matches[i].symbol, matches[i].code, matches[i].length);
}

static void fill_distance_table(struct pg_step_tables *tables, const struct pg_huffman_code *code)
{
    tables->distances[0] = (struct pg_distance_entry){.bits = PG_RARE_SYMBOL};
    const uint16_t *symbol = code->symbols;
    for (unsigned length = 1, next = 0; length <= PG_DISTANCE_TABLE_BITS; length++, next *= 2) {
        memcpy(tables->distances + (1 << (length - 1)), tables->distances, sizeof *tables->distances << (length - 1));
        for (unsigned i = 0; i < code->counts[length]; i++) {
            struct pg_symbol_values distances = pg_match_distances_of(*symbol++);
            tables->distances[pg_huffman_reverse(next++, length)] = (struct pg_distance_entry){
                length << 24 | (length + distances.extra_bits), (uint16_t)((1 << distances.extra_bits) - 1),
                (uint16_t)(PG_INFLATE_WINDOW - distances.first)};
        }
    }
}

/* Returns the position at which the lane then stands still. */
static uint64_t end_lane(struct piece_decoder *decoder, size_t lane)
{
    memset(&decoder->lanes.tables[lane], 0, sizeof decoder->lanes.tables[lane]);
    decoder->stops[lane] = 0;
    return 0;
}

/* A linker that compresses on several threads joins their parts with an empty stored block. */
static uint64_t after_empty_block(const char *stream, uint64_t position)
{
    uint64_t aligned = (position + 3 + 7) / 8 * 8;
    return pg_bits_at(stream, position) % 8 == 0 && (uint32_t)pg_bits_at(stream, aligned) == 0xffff0000 ? aligned + 32
                                                                                                        : position;
}

/* The piece is whole up to the position, after so many steps. Returns the position of the next block's first symbol. */
static uint64_t start_block(struct piece_decoder *decoder, size_t lane, uint64_t position, size_t step_count)
{
    if (position >= decoder->limit)
        return end_lane(decoder, lane);
    position = after_empty_block(decoder->lanes.stream, position);
    decoder->pieces[lane].end = position;
    decoder->pieces[lane].step_count = step_count;
    struct pg_block_codes *codes = &decoder->codes[lane];
    if (position >= decoder->stops[lane] || !pg_block_codes_read(decoder->lanes.stream, &position, codes))
        return end_lane(decoder, lane);
    fill_main_table(&decoder->lanes.tables[lane], &codes->main);
    fill_distance_table(&decoder->lanes.tables[lane], &codes->distance);
    return position;
}

static unsigned read_value(const char *stream, uint64_t *position, struct pg_symbol_values values)
{
    unsigned extra = (unsigned)pg_bits_at(stream, *position) % (1U << values.extra_bits);
    *position += values.extra_bits;
    return values.first + extra;
}

static void take_rare_step(struct pg_lanes *lanes, size_t lane, uint64_t tally, struct pg_inflate_step *step)
{
    struct piece_decoder *decoder = (struct piece_decoder *)lanes;
    const struct pg_block_codes *codes = &decoder->codes[lane];
    uint64_t position = lanes->positions[lane] + tally % PG_LITERAL_MARK;
    unsigned symbol = pg_huffman_decode(&codes->main, lanes->stream, &position);
    step->tally = (uint8_t)tally;
    step->length = step->source = 0;
    if (symbol == PG_END_OF_BLOCK) {
        position = start_block(decoder, lane, position, (size_t)(step - lanes->steps[lane]) + 1);
    } else if (symbol < PG_END_OF_BLOCK) {
        step->literals[2 - tally / PG_LITERAL_MARK] = (uint8_t)symbol;
        step->tally += PG_LITERAL_MARK;
    } else {
        step->length = (uint16_t)read_value(lanes->stream, &position, pg_match_lengths_of(symbol));
        symbol = pg_huffman_decode(&codes->distance, lanes->stream, &position);
        step->source =
            (uint16_t)(PG_INFLATE_WINDOW - read_value(lanes->stream, &position, pg_match_distances_of(symbol)));
    }
    lanes->positions[lane] = position;
}

static bool any_lane_goes_on(struct piece_decoder *decoder)
{
    bool any = false;
    for (size_t lane = 0; lane < PG_LANES; lane++) {
        if (decoder->lanes.positions[lane] >= decoder->limit)
            decoder->lanes.positions[lane] = end_lane(decoder, lane);
        any = any || decoder->stops[lane];
    }
    return any;
}

void pg_inflate_pieces_decode(struct pg_str stream, size_t offset, size_t size, struct pg_inflate_pieces *ret)
{
    struct piece_decoder decoder = {
        .lanes = {.stream = stream.data, .steps = ret->steps, .take_rare_step = take_rare_step},
        .pieces = ret->pieces,
        .limit = 8 * (stream.size - PG_MIN(stream.size, END_MARGIN))};
    for (size_t lane = 0; lane < PG_LANES; lane++, offset += size) {
        decoder.stops[lane] = PG_MIN(8 * (offset + size), decoder.limit);
        uint64_t start = pg_block_search(stream.data, 8 * offset, decoder.stops[lane]);
        ret->pieces[lane] = (struct pg_inflate_piece){start, start, 0};
        decoder.lanes.positions[lane] = start_block(&decoder, lane, start, 0);
    }
    for (size_t first = 0; first + STEPS_PER_CHECK <= PG_MOST_STEPS && any_lane_goes_on(&decoder);
         first += STEPS_PER_CHECK)
        pg_lanes_advance(&decoder.lanes, first, first + STEPS_PER_CHECK);
}
