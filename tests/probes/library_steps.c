/* Calls the public library as its arguments say. The steps work on a stack of profiles:
 *
 *     generate BINARY RECORDING    read PATH    merge WEIGHT    write PATH FORMAT    remove PATH
 *
 * `merge` adds the top profile to the one below it, and drops it. A failure prints the error's kind and message.
 *
 * With `--fail-each` first, and fixtures/convert/faults.c preloaded, it repeats the steps, and makes one allocation
 * after another fail. It reports each run that leaks, gives an error of another kind, or writes something else. */
#include <profgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "descriptors.h"

long fault_restart(long number) __attribute__((weak));
long fault_allocated(void) __attribute__((weak));

enum { MAX_PROFILES = 8 };

struct profile_stack {
    struct profgen_profile *items[MAX_PROFILES];
    size_t count;
};

static const char *last_written;

/* Moves *words past the step. */
static struct profgen_error *take_step(struct profile_stack *stack, char ***words)
{
    const char *step = *(*words)++, *first = *(*words)++;
    bool with_debug = strcmp(step, "generate-with-debug") == 0; /* a directory and a package follow */
    bool declining = strcmp(step, "generate-declining") == 0;   /* the SIGBUS handler and the profile for GCC */
    if (with_debug || declining || strcmp(step, "generate") == 0) {
        const char *recording = *(*words)++;
        struct profgen_generate_options options = {sizeof options, first, &recording, 1, .threads = 1};
        options.skip_gcc_profile = declining;
        profgen_handle_sigbus(!declining);
        if (with_debug) {
            options.debug_file_directory = *(*words)++;
            options.dwp = *(*words)++;
        }
        return profgen_generate(&options, &stack->items[stack->count++]);
    }
    if (strcmp(step, "read") == 0)
        return profgen_read(first, &stack->items[stack->count++]);
    if (strcmp(step, "remove") == 0 && remove(first) == 0)
        return NULL;
    if (strcmp(step, "write") == 0 && stack->count)
        return profgen_write(stack->items[stack->count - 1], last_written = first, *(*words)++);
    if (strcmp(step, "merge") != 0 || stack->count < 2)
        abort();
    struct profgen_profile *top = stack->items[--stack->count];
    struct profgen_error *error = profgen_merge(stack->items[stack->count - 1], top, strtoull(first, NULL, 10));
    profgen_free(top);
    return error;
}

static struct profgen_error *take_steps(char **words)
{
    struct profile_stack stack = {0};
    struct profgen_error *error = NULL;
    while (*words && !error)
        error = take_step(&stack, &words);
    while (stack.count)
        profgen_free(stack.items[--stack.count]);
    return error;
}

/* A hash of the file, which is then removed. */
static uint64_t take_output(void)
{
    uint64_t hash = 0;
    FILE *file = last_written ? fopen(last_written, "rb") : NULL;
    if (!file)
        return 0;
    for (int byte; (byte = fgetc(file)) != EOF;)
        hash = hash * 1099511628211 + (uint64_t)byte + 1;
    fclose(file);
    remove(last_written);
    return hash;
}

static int fail_each(char **words)
{
    if (!fault_restart || !fault_allocated || take_steps(words))
        return 2;
    uint64_t wanted = take_output();
    long failures = 0;
    for (long number = 0, made = 1; number < made; number++) {
        long before = fault_allocated();
        int descriptors = count_descriptors();
        fault_restart(number);
        struct profgen_error *error = take_steps(words);
        made = fault_restart(-1) + (error ? number + 2 : 0);
        failures += error != NULL;
        if (error && profgen_error_kind(error) != PROFGEN_ERROR_NO_MEMORY)
            fprintf(stderr, "allocation %ld gives another error: %s\n", number, profgen_error_message(error));
        if (take_output() != wanted && !error)
            fprintf(stderr, "allocation %ld changes the result\n", number);
        profgen_error_free(error);
        if (fault_allocated() != before)
            fprintf(stderr, "allocation %ld leaks %ld blocks or pages\n", number, fault_allocated() - before);
        if (count_descriptors() != descriptors)
            fprintf(stderr, "allocation %ld leaks %d descriptors\n", number, count_descriptors() - descriptors);
    }
    printf("%ld\n", failures);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--fail-each") == 0)
        return fail_each(argv + 2);
    struct profgen_error *error = take_steps(argv + 1);
    if (error)
        fprintf(stderr, "kind %d: %s\n", profgen_error_kind(error), profgen_error_message(error));
    profgen_error_free(error);
    return error != NULL;
}
