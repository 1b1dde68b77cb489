-- A lending library. The schema and the queries are not those of the training workload, tests/corpus/sql.c.
create table books(isbn text primary key, title text, author int, year int, pages int);
create table loans(book text, reader int, day int, days int);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into books select printf('978-%07d', i * 7919 % 20011), 'volume ' || (i * 613 % 5003), i % 700, 1900 + i % 120,
    40 + i * 37 % 900 from n;
create index by_author on books(author, year);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)
insert into loans select printf('978-%07d', i * i % 20011), i * 13 % 3001, i / 40, 1 + i % 29 from n;
create index by_reader on loans(reader, day);
select author, count(*), avg(days), max(pages) from loans join books on isbn = book group by author order by 2 desc;
select title, count(distinct reader) from books left join loans on book = isbn where year > 1990 group by title;
select reader from loans a where days > 27 and exists (select 1 from loans b where b.reader = a.reader and b.day < a.day);
select upper(title), substr(isbn, 5) from books where title like '%1_3%' union select title, isbn from books where pages < 90;
update loans set days = days + 7, day = day + 1 where reader % 5 = 0;
delete from loans where book in (select isbn from books where year < 1930);
select day / 30, sum(days), sum(sum(days)) over (order by day / 30) from loans group by 1;
