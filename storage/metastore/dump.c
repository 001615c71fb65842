/* Writing and loading dumps. Only names that the database itself has listed become SQL. */
#include "storage/metastore/dump.h"
#include "storage/metastore/inserts.h"

typedef enum { COLUMN_TEXT, COLUMN_BIT, COLUMN_BYTES } ColumnKind;

typedef struct {
    GString *heading, *selected;
    GHashTable *kinds; /* by column */
} Shape;

static void shape_free(void *data) {
    Shape *shape = data;
    g_string_free(shape->heading, true);
    g_string_free(shape->selected, true);
    g_hash_table_unref(shape->kinds);
    g_free(shape);
}

/* The BLOBs of skep's own tables are paths, which SQLite must hold as text to compare them. */
static ColumnKind kind_of(const char *table, const char *type) {
    if (g_ascii_strncasecmp(type, "bit", strlen("bit")) == 0)
        return COLUMN_BIT;
    bool is_bytes = strcasestr(type, "blob") || strcasestr(type, "binary");
    return is_bytes && !g_str_has_prefix(table, "SKEP_") ? COLUMN_BYTES : COLUMN_TEXT;
}

static void add_column(GHashTable *shapes, const char *table, const char *column, const char *type) {
    Shape *shape = g_hash_table_lookup(shapes, table);
    if (!shape) {
        shape = g_new(Shape, 1);
        *shape = (Shape){g_string_new(NULL), g_string_new(NULL),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
        g_hash_table_insert(shapes, g_strdup(table), shape);
    }
    ColumnKind kind = kind_of(table, type);
    g_hash_table_insert(shape->kinds, g_strdup(column), g_memdup2(&kind, sizeof kind));
    g_string_append_printf(shape->heading, "\t%s", column);
    g_string_append(shape->selected, shape->selected->len ? ", " : "");
    if (kind == COLUMN_BYTES)
        g_string_append_printf(shape->selected, "CASE WHEN `%s` IS NOT NULL THEN hex(`%s`) END", column,
                               column);
    else
        g_string_append_printf(shape->selected, "`%s`%s", column, kind == COLUMN_BIT ? " + 0" : "");
}

static bool is_plain_name(const char *name) {
    return !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")];
}

/* Read once for a catalog. NULL on an error. */
static GHashTable *read_shapes(SkepTxn *txn) {
    GHashTable **kept = &txn->catalog->shapes;
    if (g_atomic_pointer_get(kept))
        return g_atomic_pointer_get(kept);
    SkepRows rows = skep_txn_run(txn, txn->catalog->driver->columns, 0);
    if (!skep_txn_ok(txn))
        return NULL;
    GHashTable *shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, shape_free);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        if (is_plain_name(row[0]) && is_plain_name(row[1])) /* any other is not Hive's */
            add_column(shapes, row[0], row[1], row[2]);
    }
    if (!g_atomic_pointer_compare_and_exchange(kept, NULL, shapes))
        g_hash_table_unref(shapes);
    return g_atomic_pointer_get(kept);
}

static const Shape *need_shape(SkepTxn *txn, const char *table) {
    GHashTable *shapes = read_shapes(txn);
    const Shape *shape = shapes ? g_hash_table_lookup(shapes, table) : NULL;
    if (!shape)
        skep_txn_fail(txn, SKEP_ERROR_METASTORE, "The metastore has no table %s", table);
    return shape;
}

SkepNameList skep_dump_table_names(SkepTxn *txn) {
    GHashTable *shapes = read_shapes(txn);
    g_autoptr(GList) sorted =
        shapes ? g_list_sort(g_hash_table_get_keys(shapes), (GCompareFunc)strcmp) : NULL;
    SkepNameList list = {0};
    for (const GList *name = sorted; name; name = name->next)
        skep_arena_append(txn->arena, list.names, list.n_names, name->data);
    return list;
}

const char *skep_dump_query(SkepTxn *txn, const char *table) {
    const Shape *shape = need_shape(txn, table);
    return shape ? skep_arena_printf(txn->arena, "SELECT %s FROM `%s`", shape->selected->str, table) : "";
}

void skep_dump_heading(SkepTxn *txn, const char *table, GString *out) {
    const Shape *shape = need_shape(txn, table);
    if (shape)
        g_string_append_printf(out, "#%s%s\n", table, shape->heading->str);
}

static const char special[] = "\\\t\n\r", escaped[] = "\\tnr";

static void append_cell(GString *out, const char *cell) {
    g_string_append(out, cell ? "\t" : "\t\\N");
    while (cell && *cell) {
        size_t length = strcspn(cell, special);
        g_string_append_len(out, cell, (gssize)length);
        cell += length;
        if (*cell)
            g_string_append_c(g_string_append_c(out, '\\'), escaped[strchr(special, *cell++) - special]);
    }
}

void skep_dump_rows(SkepRows rows, GString *out) {
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        for (uint32_t k = 0; k < rows.n_columns; k++)
            append_cell(out, skep_row(rows, i)[k]);
        g_string_append_c(out, '\n');
    }
}

static const char *unescape(char *cell) {
    if (g_str_equal(cell, "\\N"))
        return NULL;
    char *to = cell;
    for (const char *from = cell; *from; from++) {
        const char *letter = *from == '\\' && from[1] ? strchr(escaped, from[1]) : NULL;
        *to++ = *(letter ? &special[letter - escaped] : from);
        from += letter != NULL;
    }
    *to = '\0';
    return cell;
}

static char *take_line(char **text) {
    char *line = *text, *end = strchrnul(line, '\n');
    *text = end + (*end != '\0');
    *end = '\0';
    return line;
}

bool skep_dump_next(SkepTxn *txn, char **text, SkepDumpedTable *out) {
    if (!skep_txn_ok(txn) || !**text)
        return false;
    char *line = take_line(text);
    bool is_whole = *line++ == '#';
    *out = (SkepDumpedTable){.name = is_whole ? strsep(&line, "\t") : ""};
    while (is_whole && line)
        skep_arena_append(txn->arena, out->columns.names, out->columns.n_names, strsep(&line, "\t"));
    SkepRows *rows = &out->rows;
    rows->n_columns = out->columns.n_names;
    for (size_t n_cells = 0; is_whole && **text == '\t'; rows->n_rows++) {
        for (line = take_line(text) + 1; line;)
            skep_arena_append(txn->arena, rows->cells, n_cells, unescape(strsep(&line, "\t")));
        is_whole = n_cells == (size_t)(rows->n_rows + 1) * rows->n_columns;
    }
    if (!is_whole)
        skep_txn_fail(txn, SKEP_ERROR_CORRUPT, "The saved rows of the table '%s' are damaged", out->name);
    return is_whole;
}

const char **skep_dump_cell(SkepTxn *txn, const SkepDumpedTable *table, uint32_t row, const char *column) {
    for (uint32_t i = 0; i < table->columns.n_names; i++)
        if (g_str_equal(table->columns.names[i], column))
            return &skep_row(table->rows, row)[i];
    skep_txn_fail(txn, SKEP_ERROR_CORRUPT, "The saved rows of %s lack the column %s", table->name, column);
    return NULL;
}

void skep_dump_insert(SkepTxn *txn, const SkepDumpedTable *table) {
    const Shape *shape = table->rows.n_rows ? need_shape(txn, table->name) : NULL;
    if (!shape)
        return;
    uint32_t n_columns = table->columns.n_names;
    ColumnKind *kinds = skep_arena_new0(txn->arena, ColumnKind, n_columns);
    g_autoptr(GString) target = g_string_new(NULL), values = g_string_new(NULL);
    g_string_printf(target, "`%s` ", table->name);
    bool has_bytes = false;
    for (uint32_t k = 0; k < n_columns; k++) {
        const ColumnKind *kind = g_hash_table_lookup(shape->kinds, table->columns.names[k]);
        if (!kind) {
            skep_txn_fail(txn, SKEP_ERROR_METASTORE, "The metastore has no column %s.%s", table->name,
                          table->columns.names[k]);
            return;
        }
        kinds[k] = *kind;
        has_bytes |= *kind == COLUMN_BYTES;
        g_string_append_printf(target, "%c`%s`", k ? ',' : '(', table->columns.names[k]);
        g_string_append_printf(values, "%c%s", k ? ',' : '(', *kind == COLUMN_BYTES ? "unhex(?)" : "?");
    }
    g_string_append_c(target, ')');
    const char *one_row =
        skep_arena_printf(txn->arena, "INSERT INTO %s VALUES %s)", target->str, values->str);

    SkepInserts inserts = {.txn = txn};
    SkepSqlArgument *row = skep_arena_new0(txn->arena, SkepSqlArgument, n_columns);
    for (uint32_t i = 0; i < table->rows.n_rows && skep_txn_ok(txn); i++) {
        const char **cells = skep_row(table->rows, i);
        for (uint32_t k = 0; k < n_columns; k++)
            row[k] = kinds[k] == COLUMN_BIT && cells[k] ? skep_sql_integer(skep_cell_integer(cells[k]))
                                                        : skep_sql_text(cells[k]);
        if (has_bytes)
            txn->catalog->driver->run(txn->connection, one_row, row, txn->arena, &(SkepRows){0}, &txn->error);
        else
            skep_inserts_add_row(&inserts, target->str, n_columns, row);
    }
    skep_inserts_flush(&inserts);
}
