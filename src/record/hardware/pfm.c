#include "record/hardware/pfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#define FIND(library, function) ((__typeof__(&(function)))dlsym(library, #function))

const char *pg_pfm_encode(const char *name, struct pg_event_code *ret)
{
    void *library = dlopen("libpfm.so.4", RTLD_LAZY); /* stays loaded, as its messages live in it */
    if (!library || !FIND(library, pfm_get_os_event_encoding))
        return "libpfm4 is not installed";
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    int status = FIND(library, pfm_initialize)();
    if (status == PFM_SUCCESS)
        status = FIND(library, pfm_get_os_event_encoding)(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    *ret = (struct pg_event_code){attr.type, attr.config, attr.config1, attr.config2};
    return status == PFM_SUCCESS ? NULL : FIND(library, pfm_strerror)(status);
}
