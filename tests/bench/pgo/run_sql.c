/* Runs the SQL on standard input in a database in memory, and prints a checksum of the results. */
#include <stdio.h>

#include "sqlite3.h"

static int add_row(void *sum, int columns, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < columns; i++)
        *(unsigned *)sum = *(unsigned *)sum * 31 + (values[i] ? (unsigned char)*values[i] : 0);
    return 0;
}

int main(void)
{
    static char text[1 << 16];
    sqlite3 *database;
    unsigned sum = 0;
    if (!fread(text, 1, sizeof text - 1, stdin) || sqlite3_open(":memory:", &database) != SQLITE_OK)
        return 1;
    if (sqlite3_exec(database, text, add_row, &sum, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(database));
        return 1;
    }
    printf("%u\n", sum);
    return 0;
}
