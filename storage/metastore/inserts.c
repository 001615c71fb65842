/* A statement has one row or a fixed number of them, so that SQLite has few texts to prepare. */
#include "storage/metastore/inserts.h"

enum { STATEMENT_ROWS = 64, MAX_STATEMENT_BYTES = 1 << 20 };

void skep_inserts_add_row(SkepInserts *inserts, const char *target, uint32_t n_columns,
                          const SkepSqlArgument *row) {
    uint32_t i = 0;
    while (i < inserts->n_tables && inserts->tables[i].target != target &&
           !g_str_equal(inserts->tables[i].target, target))
        i++;
    if (i == inserts->n_tables) {
        g_assert(i < SKEP_INSERTS_MAX_TABLES);
        inserts->n_tables++;
        inserts->tables[i].target = target;
        inserts->tables[i].n_columns = n_columns;
        inserts->tables[i].cells = g_array_new(false, false, sizeof *row);
    }
    g_array_append_vals(inserts->tables[i].cells, row, n_columns);
}

static char *statement_text(const char *target, uint32_t n_columns, uint32_t n_rows) {
    GString *sql = g_string_new("INSERT INTO ");
    g_string_append(sql, target);
    for (uint32_t i = 0; i < n_columns * n_rows; i++)
        g_string_append(sql, i == 0 ? " VALUES (?" : i % n_columns ? ",?" : "),(?");
    return g_string_free(g_string_append_c(sql, ')'), false);
}

static bool is_small(const SkepSqlArgument *cells, size_t n_cells) {
    size_t n_bytes = 0;
    for (size_t i = 0; i < n_cells && n_bytes <= MAX_STATEMENT_BYTES; i++)
        n_bytes += cells[i].kind == SKEP_SQL_TEXT && cells[i].text ? strlen(cells[i].text) : 0;
    return n_bytes <= MAX_STATEMENT_BYTES;
}

static void insert_rows(SkepTxn *txn, const char *target, uint32_t n_columns, const GArray *cells) {
    size_t n_together = (size_t)n_columns * STATEMENT_ROWS;
    g_autofree char *one = statement_text(target, n_columns, 1);
    g_autofree char *many =
        cells->len >= n_together ? statement_text(target, n_columns, STATEMENT_ROWS) : NULL;
    for (size_t at = 0; at < cells->len && skep_txn_ok(txn);) {
        const SkepSqlArgument *next = &g_array_index(cells, SkepSqlArgument, at);
        bool together = cells->len - at >= n_together && is_small(next, n_together);
        txn->catalog->driver->run(txn->connection, together ? many : one, next, txn->arena, &(SkepRows){0},
                                  &txn->error);
        at += together ? n_together : n_columns;
    }
}

void skep_inserts_flush(SkepInserts *inserts) {
    for (uint32_t i = 0; i < inserts->n_tables; i++) {
        insert_rows(inserts->txn, inserts->tables[i].target, inserts->tables[i].n_columns,
                    inserts->tables[i].cells);
        g_array_unref(inserts->tables[i].cells);
    }
    inserts->n_tables = 0;
}
