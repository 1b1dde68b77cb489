/* Runs a fuzz target once on each file named, in builds without libFuzzer. */
#include "base/vec.h"
#include "target.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rbe");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        fseek(file, 0, SEEK_END);
        size_t size = (size_t)ftell(file);
        fseek(file, 0, SEEK_SET);
        PG_AUTO_FREE uint8_t *bytes = pg_alloc(size, 1);
        LLVMFuzzerTestOneInput(bytes, fread(bytes, 1, size, file));
        fclose(file);
    }
    printf("replayed %d\n", argc - 1);
    return 0;
}
