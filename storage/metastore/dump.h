/* Rows of the metastore as text that reads the same from SQLite and MySQL. A line `#TABLE` with the names of
 * its columns is followed by its rows. Each name and cell comes after a tab; NULL is \N, bytes are in
 * hexadecimal, and a backslash escapes itself, tabs and line ends. */
#pragma once

#include "storage/metastore/transaction.h"

/* Of every table in the database, sorted. */
SkepNameList skep_dump_table_names(SkepTxn *txn);
/* The start of a query that gives a table's rows as they are dumped. */
const char *skep_dump_query(SkepTxn *txn, const char *table);
void skep_dump_heading(SkepTxn *txn, const char *table, GString *out);
void skep_dump_rows(SkepRows rows, GString *out);

typedef struct {
    const char *name;
    SkepNameList columns;
    SkepRows rows;
} SkepDumpedTable;

/* Takes the next table from `*text`, which it changes and borrows from. False at the end, or on an error. */
bool skep_dump_next(SkepTxn *txn, char **text, SkepDumpedTable *out);
/* Where that column is in a row; fails the transaction, and gives NULL, if the table has none. */
const char **skep_dump_cell(SkepTxn *txn, const SkepDumpedTable *table, uint32_t row, const char *column);
void skep_dump_insert(SkepTxn *txn, const SkepDumpedTable *table);
