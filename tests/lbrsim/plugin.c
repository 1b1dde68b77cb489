/* A QEMU user-mode plugin that acts as a CPU's last-branch record (LBR).
 *
 * Every `period` taken branches it writes the last `depth` branches and, with
 * `stacks=1`, the call stack, both as perf-script text and as a perf.data file.
 * With `spe`, it samples single branches instead, as Arm's SPE does.
 * It follows one thread of one process. See README.md beside this file. */
#define _GNU_SOURCE
#include <elf.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Debian ships no header for QEMU 7.2's plugin interface; these are the calls used here. */
int qemu_plugin_version = 1;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*cb)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, void (*cb)(unsigned, void *), int flags, void *arg);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*cb)(uint64_t, void *), void *arg);
void qemu_plugin_register_vcpu_mem_cb(void *insn, void (*cb)(unsigned, uint32_t, uint64_t, void *), int flags,
                                      int accesses, void *arg);
size_t qemu_plugin_tb_n_insns(const void *tb);
uint64_t qemu_plugin_tb_vaddr(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
const void *qemu_plugin_insn_data(const void *insn);
size_t qemu_plugin_insn_size(const void *insn);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
uint64_t qemu_plugin_start_code(void);

enum { RING = 32, MAX_STACK = 1 << 16, MAX_FRAMES = 127, MAX_MAPS = 256, PAGE = 4096, READS_AND_WRITES = 3 };
enum exit_kind { FALLS_THROUGH, CONDITIONAL, JUMP, CALL, RETURN };
struct block {
    uint64_t start, last, end;
    enum exit_kind kind;
};
struct span {
    uint64_t from, to;
};

static uint64_t period = 10007, depth = RING, stacks, pid = 4242, limit = UINT64_MAX;
static FILE *text, *data;
static const struct block *previous;
static struct span ring[RING], maps[MAX_MAPS];
static uint64_t stack[MAX_STACK], slots[MAX_STACK], last_slot; /* return addresses, and where each is stored */
static uint64_t taken, countdown, samples, seed = 1;
static size_t stack_size, map_count;
static bool aarch64;

/* The values of the option `spe`. */
enum { NO_SPE, SPE_PLAIN, SPE_WITH_PREVIOUS_TARGET, SPE_TAKEN_ONLY };
enum { SPE_RECORD = 64, SPE_PMU = 8, AUXTRACE_INFO = 70, AUXTRACE = 71 };
static uint64_t spe, trace_offset;
static uint8_t trace[1 << 16];
static size_t trace_size;

static void put(uint64_t word)
{
    fwrite(&word, sizeof word, 1, data);
}

static void put_record_header(uint32_t type, size_t body_size)
{
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER, sizeof header + body_size};
    fwrite(&header, sizeof header, 1, data);
}

static void put_file_header(uint64_t data_size)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_RAW,
                                   .size = sizeof attr,
                                   .config = 0x20c4,
                                   .sample_period = period,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_BRANCH_STACK |
                                                  (stacks ? PERF_SAMPLE_CALLCHAIN : 0),
                                   .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
                                   .exclude_kernel = 1,
                                   .mmap = 1,
                                   .mmap2 = 1,
                                   .precise_ip = 2};
    if (spe) {
        attr.type = SPE_PMU;
        attr.config = 1ull << 32 | 1 << 16; /* branch_filter=1,jitter=1 */
        attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID;
        attr.branch_sample_type = 0;
    }
    uint64_t entry = sizeof attr + 16;
    uint64_t header[13] = {0x32454c4946524550, 104, entry, 104, entry, 104 + entry, data_size};
    fseek(data, 0, SEEK_SET);
    fwrite(header, sizeof header, 1, data);
    fwrite(&attr, sizeof attr, 1, data);
    put(0), put(0);
}

static void write_mapping(uint64_t start, uint64_t size, uint64_t offset, const char *path)
{
    char padded[4096 + 8] = {0};
    size_t length = (strlen(strcpy(padded, path)) + 8) & ~(size_t)7;
    fprintf(text,
            "PERF_RECORD_MMAP2 %" PRIu64 "/%" PRIu64 ": [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64
            " 08:01 1 0]: r-xp %s\n",
            pid, pid, start, size, offset, path);
    put_record_header(PERF_RECORD_MMAP2, 64 + length);
    put(pid << 32 | pid), put(start), put(size), put(offset);
    put(1ull << 32 | 8), put(1), put(0), put(2ull << 32 | 5);
    fwrite(padded, length, 1, data);
}

/* Announces the executable segment of `path` that holds `address`, at file offset `offset`. */
static void announce_segment(const char *path, uint64_t address, uint64_t offset)
{
    FILE *file = fopen(path, "rb");
    Elf64_Ehdr elf;
    Elf64_Phdr load;
    if (!file)
        return;
    if (fread(&elf, sizeof elf, 1, file) == 1 && fseek(file, elf.e_phoff, SEEK_SET) == 0)
        for (int i = 0; i < elf.e_phnum && fread(&load, sizeof load, 1, file) == 1; i++) {
            if (load.p_type != PT_LOAD || !(load.p_flags & PF_X) || offset - load.p_offset >= load.p_filesz)
                continue;
            uint64_t first = address - (offset - load.p_offset);
            struct span map = {first & -PAGE, (first + load.p_memsz + PAGE - 1) & -PAGE};
            maps[map_count++] = map;
            write_mapping(map.from, map.to - map.from, load.p_offset & -PAGE, path);
        }
    fclose(file);
}

static void notice_code_at(uint64_t address)
{
    char line[4400], path[4096];
    uint64_t from, to, offset;
    for (size_t i = 0; i < map_count; i++)
        if (maps[i].from <= address && address < maps[i].to)
            return;
    FILE *table = fopen("/proc/self/maps", "r");
    if (!table)
        return;
    while (map_count < MAX_MAPS && fgets(line, sizeof line, table))
        if (sscanf(line, "%lx-%lx %*s %lx %*s %*s %4095[^\n]", &from, &to, &offset, path) == 4 && from <= address &&
            address < to)
            announce_segment(path, address, address - from + offset);
    fclose(table);
}

static void write_sample(uint64_t ip, enum exit_kind kind)
{
    /* A frame-pointer walk from a function's first instruction misses its caller. */
    size_t top = stack_size - (kind == CALL && stack_size), frames = top < MAX_FRAMES ? top : MAX_FRAMES - 1;
    size_t branches = taken < depth ? taken : depth;
    put_record_header(PERF_RECORD_SAMPLE, 24 + 24 * branches + (stacks ? 24 + 8 * frames : 0));
    put(ip), put(pid << 32 | pid);
    if (stacks) {
        put(frames + 2), put(PERF_CONTEXT_USER), put(ip);
        fprintf(text, "\n\t%16" PRIx64 "\n", ip);
        for (size_t i = 1; i <= frames; i++)
            put(stack[top - i]), fprintf(text, "\t%16" PRIx64 "\n", stack[top - i]);
    } else {
        fprintf(text, " %16" PRIx64, ip);
    }
    put(branches);
    for (size_t i = 1; i <= branches; i++) {
        struct span branch = ring[(taken - i) % RING];
        unsigned cycles = 1 + (samples * 7 + i * 13) % 40; /* varies, as a real CPU's does */
        put(branch.from), put(branch.to), put(cycles << 4 | 2);
        fprintf(text, " %#" PRIx64 "/%#" PRIx64 "/P/-/-/%u ", branch.from, branch.to, cycles);
    }
    fputc('\n', text);
    samples++;
}

static void flush_trace(void)
{
    if (!trace_size)
        return;
    put_record_header(AUXTRACE, 40);
    put(trace_size), put(trace_offset), put(0), put(pid << 32), put(UINT32_MAX);
    fwrite(trace, trace_size, 1, data);
    trace_offset += trace_size;
    trace_size = 0;
}

/* The header says how long the payload is. */
static void put_packet(uint8_t header, uint64_t payload)
{
    size_t size = 1u << (header >> 4 & 3);
    trace[trace_size] = header;
    memcpy(trace + trace_size + 1, &payload, size);
    trace_size += 1 + size;
}

/* As the processor writes a record, and as perf script --itrace=bl prints it. */
static void write_spe_record(const struct block *from, uint64_t target, bool is_taken)
{
    const uint64_t non_secure = 1ull << 63, retired = 1 << 1, not_taken = 1 << 6;
    uint64_t previous_target = spe != SPE_PLAIN && taken ? ring[(taken - 1) % RING].to : 0;
    size_t end = trace_size + SPE_RECORD;
    memset(trace + trace_size, 0, SPE_RECORD);
    put_packet(0xb0, from->last | non_secure);
    put_packet(0x4a, from->kind == CONDITIONAL);
    put_packet(0x52, retired | (is_taken ? 0 : not_taken));
    put_packet(0x98, 1 + samples * 7 % 40);
    put_packet(0xb1, target | non_secure);
    if (previous_target)
        put_packet(0xb4, previous_target | non_secure);
    trace[end - 1] = 0x01;
    trace_size = end;
    if (trace_size == sizeof trace)
        flush_trace();

    fprintf(text, " %16" PRIx64 " %#" PRIx64 "/%#" PRIx64 "/P%s/-/-/7/%s/- ", from->last, from->last, target,
            is_taken ? "" : "N", from->kind == CONDITIONAL ? "COND" : "UNCOND");
    if (previous_target)
        fprintf(text, " 0x0/%#" PRIx64 "/-/-/-/0//- ", previous_target);
    fputc('\n', text);
    samples++;
}

/* Counts one branch, and says whether it is to be sampled. */
static bool is_due(void)
{
    if (--countdown)
        return false;
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    countdown = period - period / 16 + (seed >> 33) % (period / 8 + 1); /* jitter avoids aliasing */
    return samples < limit;
}

/* The last memory access of a call or a return is to the slot of its return address. */
static void note_slot(unsigned cpu, uint32_t info, uint64_t address, void *argument)
{
    (void)info, (void)argument;
    if (cpu == 0)
        last_slot = address;
}

/* AArch64 keeps a return address in a register, so a return is matched by its target. */
static void track_links(const struct block *from, uint64_t target)
{
    if (from->kind == CALL && stack_size < MAX_STACK)
        slots[stack_size] = 0, stack[stack_size++] = from->end;
    for (size_t at = stack_size; from->kind == RETURN && at--;)
        if (stack[at] == target) {
            stack_size = at;
            return;
        }
}

/* A function is storing its frame record. The frames whose records lie no higher were unwound by an exception. */
static void note_frame_record(unsigned cpu, uint32_t info, uint64_t address, void *argument)
{
    (void)info, (void)argument;
    if (cpu != 0 || !stack_size)
        return;
    size_t top = stack_size - 1;
    for (size_t at = top; at && slots[at - 1] <= address; at--)
        if (slots[at - 1])
            top = at - 1;
    stack[top] = stack[stack_size - 1], slots[top] = address;
    stack_size = top + 1;
}

static void watch_frame_records(void *tb)
{
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
        void *instruction = qemu_plugin_tb_get_insn(tb, i);
        uint32_t word;
        memcpy(&word, qemu_plugin_insn_data(instruction), sizeof word);
        if ((word & 0xfe407fff) == 0xa8007bfd) /* stp x29, x30, [sp, ...] */
            qemu_plugin_register_vcpu_mem_cb(instruction, note_frame_record, 0, READS_AND_WRITES, NULL);
    }
}

static void track_stack(const struct block *from)
{
    if (from->kind != CALL && from->kind != RETURN)
        return;
    while (stack_size && slots[stack_size - 1] <= last_slot) /* also drops what an exception unwound */
        stack_size--;
    if (from->kind == CALL && stack_size < MAX_STACK)
        slots[stack_size] = last_slot, stack[stack_size++] = from->end;
}

static void enter_block(unsigned cpu, void *argument)
{
    if (cpu != 0)
        return;
    const struct block *from = previous, *to = previous = argument;
    if (!from || from->kind == FALLS_THROUGH)
        return;
    bool is_taken = from->kind != CONDITIONAL || from->end != to->start;
    if (spe && is_due() && (is_taken || spe != SPE_TAKEN_ONLY))
        write_spe_record(from, to->start, is_taken);
    if (!is_taken)
        return;
    ring[taken++ % RING] = (struct span){from->last, to->start};
    if (aarch64)
        track_links(from, to->start);
    else
        track_stack(from);
    if (!spe && is_due())
        write_sample(to->start, from->kind);
}

static enum exit_kind classify_aarch64(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return word >> 31 ? CALL : JUMP;
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) /* b.cond, cbz, tbz */
        return CONDITIONAL;
    if ((word & 0xfe800000) != 0xd6000000) /* br, blr, ret, and their authenticating forms */
        return FALLS_THROUGH;
    return (word >> 21 & 3) == 0 ? JUMP : (word >> 21 & 3) == 1 ? CALL : RETURN;
}

static enum exit_kind classify_x86(const uint8_t *code)
{
    while ((*code & 0xf0) == 0x40 || (*code && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3", *code)))
        code++;
    if ((*code & 0xf0) == 0x70 || (*code & 0xfc) == 0xe0 || (*code == 0x0f && (code[1] & 0xf0) == 0x80))
        return CONDITIONAL;
    if (*code == 0xe8 || (*code == 0xff && (code[1] >> 3 & 7) == 2))
        return CALL;
    if (*code == 0xe9 || *code == 0xeb || (*code == 0xff && (code[1] >> 3 & 7) == 4))
        return JUMP;
    return *code == 0xc3 || *code == 0xc2 ? RETURN : FALLS_THROUGH;
}

static void translate_block(uint64_t id, void *tb)
{
    (void)id;
    void *last = qemu_plugin_tb_get_insn(tb, qemu_plugin_tb_n_insns(tb) - 1);
    uint64_t address = qemu_plugin_insn_vaddr(last);
    uint8_t code[32] = {0};
    struct block *block = malloc(sizeof *block);
    memcpy(code, qemu_plugin_insn_data(last), qemu_plugin_insn_size(last));
    *block = (struct block){qemu_plugin_tb_vaddr(tb), address, address + qemu_plugin_insn_size(last),
                            aarch64 ? classify_aarch64(code) : classify_x86(code)};
    if (!map_count) /* the kernel reports the program before its loader */
        notice_code_at(qemu_plugin_start_code());
    notice_code_at(block->start);
    if (!aarch64 && (block->kind == CALL || block->kind == RETURN))
        qemu_plugin_register_vcpu_mem_cb(last, note_slot, 0, READS_AND_WRITES, NULL);
    if (aarch64 && stacks)
        watch_frame_records(tb);
    qemu_plugin_register_vcpu_tb_exec_cb(tb, enter_block, 0, block);
}

static void finish(uint64_t id, void *argument)
{
    (void)id, (void)argument;
    flush_trace();
    put_file_header(ftell(data) - 104 - sizeof(struct perf_event_attr) - 16);
    fclose(data), fclose(text);
    fprintf(stderr, "lbrsim: %" PRIu64 " taken branches, %" PRIu64 " samples\n", taken, samples);
}

static FILE *create(const char *prefix, const char *suffix)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", prefix, suffix);
    FILE *file = fopen(path, "wbe");
    if (!file)
        perror(path);
    return file;
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    const char *out = "perf";
    aarch64 = strcmp(*(const char *const *)info, "aarch64") == 0; /* its first member names the target */
    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], "out=", 4) == 0)
            out = argv[i] + 4;
        else if (!sscanf(argv[i], "period=%lu", &period) && !sscanf(argv[i], "depth=%lu", &depth) &&
                 !sscanf(argv[i], "stacks=%lu", &stacks) && !sscanf(argv[i], "pid=%lu", &pid) &&
                 !sscanf(argv[i], "limit=%lu", &limit) && !sscanf(argv[i], "seed=%lu", &seed) &&
                 !sscanf(argv[i], "spe=%lu", &spe))
            return fprintf(stderr, "lbrsim: unknown option %s\n", argv[i]), 1;
    }
    if (period == 0 || depth == 0 || depth > RING)
        return fprintf(stderr, "lbrsim: period must be positive and depth 1 to %d\n", RING), 1;
    if (spe > SPE_TAKEN_ONLY || (spe && (!aarch64 || stacks)))
        return fprintf(stderr, "lbrsim: spe must be 1 to 3, and needs an AArch64 program and no stacks\n"), 1;
    if (!(text = create(out, ".txt")) || !(data = create(out, ".data")))
        return 1;
    countdown = period;
    put_file_header(0);
    if (spe) {
        put_record_header(AUXTRACE_INFO, 24);
        put(4), put(SPE_PMU), put(0);
    }
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
    qemu_plugin_register_atexit_cb(id, finish, NULL);
    return 0;
}
