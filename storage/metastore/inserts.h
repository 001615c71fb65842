/* Rows that are inserted many to a statement, since a round trip to MySQL costs more than a row does. Tables
 * are written in the order of their first rows, so add a row before those that refer to it. */
#pragma once

#include "storage/metastore/transaction.h"

enum { SKEP_INSERTS_MAX_TABLES = 12 };

/* Start with only `txn` set, and end with a flush. */
typedef struct {
    SkepTxn *txn;
    uint32_t n_tables;
    struct {
        const char *target;
        uint32_t n_columns;
        GArray *cells;
    } tables[SKEP_INSERTS_MAX_TABLES];
} SkepInserts;

static inline SkepSqlArgument skep_sql_text(const char *text) {
    return (SkepSqlArgument){.kind = SKEP_SQL_TEXT, .text = text};
}

static inline SkepSqlArgument skep_sql_integer(int64_t integer) {
    return (SkepSqlArgument){.kind = SKEP_SQL_INTEGER, .integer = integer};
}

/* `target` is "TABLE (COLUMN, ...)". It and the texts are borrowed until the flush. */
void skep_inserts_add_row(SkepInserts *inserts, const char *target, uint32_t n_columns,
                          const SkepSqlArgument *row);
#define skep_inserts_add(inserts, target, ...)                                                               \
    skep_inserts_add_row(inserts, target, G_N_ELEMENTS(((SkepSqlArgument[]){__VA_ARGS__})),                  \
                         (SkepSqlArgument[]){__VA_ARGS__})

/* More may be added afterwards. */
void skep_inserts_flush(SkepInserts *inserts);
