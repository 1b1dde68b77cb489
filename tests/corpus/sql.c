/* Drives SQLite through inserts, joins, sorts and updates on an in-memory database. */
#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static const char *const schema = "create table orders(id integer primary key, customer int, total real, note text);"
                                  "create table customers(id integer primary key, name text, region int);"
                                  "create index by_customer on orders(customer);"
                                  "with recursive n(i) as (select 1 union all select i+1 from n where i<500)"
                                  " insert into customers select i, printf('name%04d', i*7919%500), i%12 from n;";

static const char *const round_of_work =
    "with recursive n(i) as (select 1 union all select i+1 from n where i<400)"
    " insert into orders(customer,total,note) select 1+i*31%500, i*1.25, hex(i*104729)||'-x' from n;"
    "select region, count(*), sum(total) from orders join customers c on c.id=customer group by 1;"
    "select name, total from orders, customers c where c.id=customer and note like '%33%' order by 2 desc limit 9;"
    "select id, rank() over (partition by customer%5 order by total) from orders where id%9=0;"
    "select json_extract(json_object('a', note, 'b', json_array(id, total)), '$.b[1]') from orders where id%13=0;"
    "update orders set total=total*1.01, customer=1+customer%500 where id%7=0;"
    "delete from orders where id < (select max(id)-2000 from orders);";

static int count_row(void *rows, int columns, char **values, char **names)
{
    (void)values, (void)names;
    *(long *)rows += columns;
    return 0;
}

int main(int argc, char **argv)
{
    sqlite3 *db;
    long cells = 0;
    int status = sqlite3_open(":memory:", &db) || sqlite3_exec(db, schema, NULL, NULL, NULL);
    for (int round = argc > 1 ? atoi(argv[1]) : 100; !status && round--;)
        status = sqlite3_exec(db, round_of_work, count_row, &cells, NULL);
    if (status)
        fprintf(stderr, "%s\n", sqlite3_errmsg(db));
    printf("%ld\n", cells);
    return status;
}
