#include "rare/unwinders.h"

#include <elf.h>

#include "binary/elf/symbols.h"

/* With the asynchronous type, cancelling a thread unwinds from a signal handler. */
static const char *const unwinders[] = {"backtrace", "_Unwind_Backtrace",     "unw_backtrace",
                                        "unw_step",  "pthread_setcanceltype", NULL};

static const char *const handler_setters[] = {"sigaction", "signal", "__sysv_signal", "sigset", "pthread_setcanceltype",
                                              NULL};

/* Rust's standard library and the sanitizers always import an unwinder, but use it in a handler only after a crash. A
 * program with one of them needs a source of signals before it can use the unwinder in other handlers. */
static const char *const runtimes[] = {"rust_eh_personality", "__sanitizer_set_death_callback", NULL};
static const char *const signal_sources[] = {"setitimer", "timer_create", "alarm", "ualarm", "pthread_kill", NULL};

static bool is_listed(struct pg_str name, const char *const *list)
{
    while (*list && !pg_str_is(name, *list))
        list++;
    return *list;
}

/* libunwind's name for unw_step has the architecture in its middle. */
static bool is_step_of_libunwind(struct pg_str name)
{
    return pg_str_eat(&name, "_U") && pg_str_eat_suffix(&name, "_step");
}

struct pg_unwinder_use pg_unwinder_use_of(const struct pg_elf *elf)
{
    const struct pg_section *table = pg_elf_symbol_table(elf);
    struct pg_unwinder_use use = {0};
    bool has_runtime = false, has_signal_source = false;
    for (size_t at = 0; table && at + sizeof(Elf64_Sym) <= table->bytes.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, table->bytes.data + at, sizeof symbol);
        struct pg_str versioned = pg_str_at(elf->sections.items[table->link].bytes, symbol.st_name);
        struct pg_str name = pg_str_cut(&versioned, "@");
        bool is_imported = symbol.st_shndx == SHN_UNDEF;
        if (is_imported && (is_listed(name, unwinders) || is_step_of_libunwind(name)))
            use.unwinder = name;
        use.sets_handlers |= is_imported && is_listed(name, handler_setters);
        has_runtime |= !is_imported && is_listed(name, runtimes);
        has_signal_source |= is_imported && is_listed(name, signal_sources);
    }
    if (has_runtime && !has_signal_source)
        use.unwinder.size = 0;
    return use;
}
