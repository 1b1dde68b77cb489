#include "optimize/sampling.h"

#include <elf.h>
#include <fcntl.h>

#include "os/cleanup.h"

static bool is_emulator(struct pg_str program)
{
    static const char *const other_qemu_tools[] = {"system-", "img", "io", "nbd", "storage-"};
    pg_str_eat(&program, "/usr/bin/");
    if (!pg_str_eat(&program, "qemu-"))
        return pg_str_is(program, "valgrind");
    for (size_t i = 0; i < PG_LENGTH(other_qemu_tools); i++)
        if (pg_str_starts(program, other_qemu_tools[i]))
            return false;
    return true;
}

bool pg_command_is_emulated(const char *line)
{
    bool has_emulator = false;
    while (*line) {
        struct pg_str command = {line, strcspn(line, ";&|\n")}, word;
        line += command.size;
        line += strspn(line, ";&|\n");
        do
            word = pg_str_cut_word(&command);
        while (pg_str_find(word, "=") || pg_str_is(word, "env") || pg_str_is(word, "exec"));
        has_emulator |= is_emulator(word);
        if (word.size && !is_emulator(word) && !pg_str_is(word, "cd"))
            return false;
    }
    return has_emulator;
}

static struct pg_error *try_sampler(const struct pg_optimize_state *state, const char *option)
{
    const char *argv[] = {
        state->request->profgen, "record", option, "--quiet", "-o", "/dev/null", "--", "/bin/sh", "-c", ":", NULL};
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    return pg_job_run(state->request->jobs, &job, "nothing can be sampled here: a trial recording");
}

struct pg_error *pg_try_sampling(struct pg_optimize_state *state)
{
    const struct pg_optimize_request *request = state->request;
    bool is_emulated = !request->serve || pg_command_is_emulated(request->serve);
    PG_EACH (command, &request->runs)
        is_emulated &= request->serve || pg_command_is_emulated(*command);
    if (is_emulated)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "the workload runs in an emulator, so the samples would be the emulator's\n"
                            "train on a machine that runs the program itself");
    if (strcmp(request->sampler, "software") != 0) {
        struct pg_error *error = try_sampler(state, "--sampler=hardware");
        state->samples_in_hardware = !error;
        if (!error || strcmp(request->sampler, "hardware") == 0 || !pg_can_go_on(state, error))
            return error;
        pg_error_destroy(error);
    }
    return try_sampler(state, "--sampler=software");
}

static unsigned machine_of(const char *path)
{
    Elf32_Ehdr header; /* its first members are the same in a 64-bit file */
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, &header, sizeof header) == sizeof header ? header.e_machine : EM_NONE;
}

struct pg_error *pg_refuse_cross_build(const struct pg_optimize_state *state)
{
    unsigned own = machine_of(state->request->profgen);
    PG_EACH (file, &state->baseline.files)
        if (own == EM_NONE || machine_of(file->baseline) == own)
            return NULL;
    if (!state->baseline.files.count || state->why_no_turns)
        return NULL;
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "%s is for another architecture, so it cannot be sampled here\n"
                        "train on a machine that runs the program itself",
                        state->baseline.files.items[0].path);
}
