#include "binary/elf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

#define DEBUGINFOD_FUNCTION(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static struct pg_error *cannot_ask(const char *build_id, const char *cause)
{
    return pg_error_new(PG_ERROR_SYSTEM,
                        "cannot ask debuginfod for build id %s: %s\ncheck the servers in " DEBUGINFOD_URLS_ENV_VAR
                        ", or unset that variable",
                        build_id, cause);
}

struct pg_error *pg_debuginfod_fetch(const char *build_id, enum pg_fetched_kind kind, char **ret)
{
    *ret = NULL;
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;

    /* The library brings libcurl and some thirty others along, so linking it would slow every start of the program. */
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
    if (!library)
        return cannot_ask(build_id, DEBUGINFOD_SONAME " is not installed");
    debuginfod_client *client = DEBUGINFOD_FUNCTION(library, debuginfod_begin)();
    if (!client)
        return pg_error_no_memory();
    __typeof__(&debuginfod_find_executable) find = kind == PG_FETCH_EXECUTABLE
                                                       ? DEBUGINFOD_FUNCTION(library, debuginfod_find_executable)
                                                       : DEBUGINFOD_FUNCTION(library, debuginfod_find_debuginfo);
    char *path = NULL;
    int result = find(client, (const unsigned char *)build_id, 0, &path);
    DEBUGINFOD_FUNCTION(library, debuginfod_end)(client);
    if (result < 0) {
        char text[128];
        return result == -ENOENT ? NULL : cannot_ask(build_id, strerror_r(-result, text, sizeof text));
    }
    close(result);
    *ret = path;
    return NULL;
}
