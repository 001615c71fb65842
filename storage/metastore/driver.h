/* What the metastore asks of an SQL database. A connection is used by one thread at a time. */
#pragma once

#include "storage/metastore/catalog.h"

typedef struct {
    enum { SKEP_SQL_TEXT, SKEP_SQL_INTEGER } kind;
    union {
        const char *text; /* NULL is SQL's NULL */
        int64_t integer;
    };
} SkepSqlArgument;

/* Row by row, as text; NULL is SQL's NULL. */
typedef struct {
    uint32_t n_rows, n_columns;
    const char **cells;
} SkepRows;

/* Adds a cell to the last row; the driver counts the rows. */
static inline void skep_rows_append(SkepRows *rows, uint32_t column, const char *text, SkepArena *arena) {
    size_t n_cells = (size_t)rows->n_rows * rows->n_columns + column;
    skep_arena_append(arena, rows->cells, n_cells, skep_arena_strdup(arena, text));
}

typedef struct {
    const char *name;
    /* Each ends with NULL. A changing transaction excludes every other of skep's. */
    const char *const *begin_read, *const *begin_change, *const *begin_schema;
    const char *table_count;          /* of the tables named by its one argument */
    const char *index_count;          /* the same of indexes on PARTITION_KEY_VALS */
    const char *columns;              /* of every table: its name, and the column's name and type, in order */
    const char *without_foreign_keys; /* stops checking them on this connection; NULL if they never are */

    /* `create` allows making the database. */
    void *(*connect)(const SkepCatalogOptions *options, bool create, GError **error);
    /* Each '?' in `sql` stands for an argument. */
    bool (*run)(void *connection, const char *sql, const SkepSqlArgument *arguments, SkepArena *arena,
                SkepRows *rows, GError **error);
    void (*close)(void *connection);
} SkepSqlDriver;

extern const SkepSqlDriver skep_sqlite_driver, skep_mysql_driver;
