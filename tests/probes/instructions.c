/* Prints the address and flow of every instruction of a binary. */
#include <stdio.h>

#include "binary/binary.h"

int main(int argc, char **argv)
{
    static const char *const flows[] = {"", "plain", "conditional", "indirect", "jump", "call", "return"};
    struct pg_binary *binary;
    struct pg_error *error = pg_binary_open(argv[argc - 1], NULL, &binary);
    if (error) {
        fprintf(stderr, "%s\n", pg_error_message(error));
        return 1;
    }
    for (uint32_t pc = pg_code_search(&binary->code, 0); pc != PG_EXTERNAL; pc = pg_code_next(&binary->code, pc))
        printf("%lx %s\n", binary->text.base + pc, flows[pg_code_flow(&binary->code, pc)]);
    pg_binary_close(binary);
    return 0;
}
