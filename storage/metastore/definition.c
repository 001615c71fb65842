/* The ids of a definition's rows are found first, from the top down. The rows are then saved in an order in
 * which the schema's foreign keys let them be inserted. */
#include "storage/metastore/definition.h"
#include "storage/metastore/dump.h"
#include "storage/metastore/inserts.h"
#include "storage/metastore/txn_upkeep.h"

enum { IDS_AT_ONCE = 256 };

typedef enum { DATABASE, FUNCTION, TABLE, PARTITION, STORAGE, COLUMNS, SERDE, SKEWED_VALUE, N_KINDS } Kind;

typedef struct {
    uint32_t n_ids;
    int64_t *ids;
} Ids;

/* The rows of `table` whose `column` is among the ids of a kind. */
typedef struct {
    const char *table, *column;
    Kind kind;
} Selection;

static const struct {
    Selection from;
    const char *column;
    Kind kind;
} references[] = {
    {{"FUNCS", "DB_ID", DATABASE}, "FUNC_ID", FUNCTION},
    {{"TBLS", "DB_ID", DATABASE}, "TBL_ID", TABLE},
    {{"PARTITIONS", "TBL_ID", TABLE}, "PART_ID", PARTITION},
    {{"TBLS", "TBL_ID", TABLE}, "SD_ID", STORAGE},
    {{"PARTITIONS", "PART_ID", PARTITION}, "SD_ID", STORAGE},
    {{"SDS", "SD_ID", STORAGE}, "CD_ID", COLUMNS},
    {{"SDS", "SD_ID", STORAGE}, "SERDE_ID", SERDE},
    {{"SKEWED_VALUES", "SD_ID_OID", STORAGE}, "STRING_LIST_ID_EID", SKEWED_VALUE},
    {{"SKEWED_COL_VALUE_LOC_MAP", "SD_ID", STORAGE}, "STRING_LIST_ID_KID", SKEWED_VALUE},
};

static const Selection parts[] = {
    {"DBS", "DB_ID", DATABASE},
    {"DATABASE_PARAMS", "DB_ID", DATABASE},
    {"DB_PRIVS", "DB_ID", DATABASE},
    {"FUNCS", "FUNC_ID", FUNCTION},
    {"FUNC_RU", "FUNC_ID", FUNCTION},
    {"CDS", "CD_ID", COLUMNS},
    {"COLUMNS_V2", "CD_ID", COLUMNS},
    {"SERDES", "SERDE_ID", SERDE},
    {"SERDE_PARAMS", "SERDE_ID", SERDE},
    {"SDS", "SD_ID", STORAGE},
    {"SD_PARAMS", "SD_ID", STORAGE},
    {"BUCKETING_COLS", "SD_ID", STORAGE},
    {"SORT_COLS", "SD_ID", STORAGE},
    {"SKEWED_COL_NAMES", "SD_ID", STORAGE},
    {"SKEWED_STRING_LIST", "STRING_LIST_ID", SKEWED_VALUE},
    {"SKEWED_STRING_LIST_VALUES", "STRING_LIST_ID", SKEWED_VALUE},
    {"SKEWED_VALUES", "SD_ID_OID", STORAGE},
    {"SKEWED_COL_VALUE_LOC_MAP", "SD_ID", STORAGE},
    {"TBLS", "TBL_ID", TABLE},
    {"TABLE_PARAMS", "TBL_ID", TABLE},
    {"PARTITION_KEYS", "TBL_ID", TABLE},
    {"TAB_COL_STATS", "TBL_ID", TABLE},
    {"TBL_PRIVS", "TBL_ID", TABLE},
    {"TBL_COL_PRIVS", "TBL_ID", TABLE},
    {"SKEP_COMMITS", "TBL_ID", TABLE},
    {"NEXT_WRITE_ID", "TBL_ID", TABLE},
    {"KEY_CONSTRAINTS", "PARENT_TBL_ID", TABLE},
    {"KEY_CONSTRAINTS", "CHILD_TBL_ID", TABLE},
    {"PARTITIONS", "PART_ID", PARTITION},
    {"PARTITION_KEY_VALS", "PART_ID", PARTITION},
    {"PARTITION_PARAMS", "PART_ID", PARTITION},
    {"PART_COL_STATS", "PART_ID", PARTITION},
    {"PART_PRIVS", "PART_ID", PARTITION},
    {"PART_COL_PRIVS", "PART_ID", PARTITION},
};

/* Saving */

static int compare_ids(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static void make_distinct(Ids *list) {
    if (list->n_ids)
        qsort(list->ids, list->n_ids, sizeof *list->ids, compare_ids);
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < list->n_ids; i++)
        if (i == 0 || list->ids[i] != list->ids[i - 1])
            list->ids[n_kept++] = list->ids[i];
    list->n_ids = n_kept;
}

/* For the ids from `first` on. A statement has one or a fixed number, so that SQLite has few to prepare. */
static SkepRows select_some(SkepTxn *txn, const char *query, const char *column, Ids list, uint32_t first) {
    SkepSqlArgument ids[IDS_AT_ONCE];
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "%s WHERE %s IN ", query, column);
    for (uint32_t i = 0; i < (list.n_ids == 1 ? 1 : IDS_AT_ONCE); i++) {
        ids[i] = skep_sql_integer(list.ids[MIN(first + i, list.n_ids - 1)]);
        g_string_append(sql, i ? ",?" : "(?");
    }
    SkepRows rows = {0};
    bool ok = skep_txn_ok(txn) && txn->catalog->driver->run(txn->connection, g_string_append_c(sql, ')')->str,
                                                            ids, txn->arena, &rows, &txn->error);
    return ok ? rows : (SkepRows){0};
}

static void follow_references(SkepTxn *txn, Ids *found) {
    for (size_t r = 0; r < G_N_ELEMENTS(references); r++) {
        const Selection *from = &references[r].from;
        Ids *to = &found[references[r].kind];
        g_autofree char *query =
            g_strdup_printf("SELECT DISTINCT %s FROM %s", references[r].column, from->table);
        for (uint32_t first = 0; first < found[from->kind].n_ids; first += IDS_AT_ONCE) {
            SkepRows rows = select_some(txn, query, from->column, found[from->kind], first);
            for (uint32_t i = 0; i < rows.n_rows; i++)
                if (rows.cells[i])
                    skep_arena_append(txn->arena, to->ids, to->n_ids, skep_cell_integer(rows.cells[i]));
        }
    }
    for (Kind kind = 0; kind < N_KINDS; kind++)
        make_distinct(&found[kind]);
}

/* Only a table's write ids are known by its name, and only the next is needed: see skep_lock_and_clean(). */
static const char *query_for(SkepTxn *txn, const Selection *part) {
    const char *query = skep_dump_query(txn, part->table);
    return g_str_equal(part->table, "NEXT_WRITE_ID")
               ? skep_arena_printf(txn->arena,
                                   "%s JOIN DBS ON NAME = NWI_DATABASE JOIN TBLS ON TBLS.DB_ID = DBS.DB_ID "
                                   "AND TBL_NAME = NWI_TABLE",
                                   query)
               : query;
}

static void save(SkepTxn *txn, Kind kind, Ids ids, GString *out) {
    Ids found[N_KINDS] = {0};
    found[kind] = ids;
    follow_references(txn, found);
    for (const Selection *part = parts; part < parts + G_N_ELEMENTS(parts); part++) {
        bool has_heading = false;
        for (uint32_t first = 0; first < found[part->kind].n_ids; first += IDS_AT_ONCE) {
            SkepArenaMark mark = skep_arena_mark(txn->arena);
            SkepRows rows = select_some(txn, query_for(txn, part), part->column, found[part->kind], first);
            if (rows.n_rows && !has_heading)
                skep_dump_heading(txn, part->table, out);
            has_heading |= rows.n_rows > 0;
            skep_dump_rows(rows, out);
            skep_arena_release(txn->arena, mark);
        }
    }
}

void skep_save_database(SkepTxn *txn, int64_t id, GString *out) {
    save(txn, DATABASE, (Ids){1, &id}, out);
}

void skep_save_table(SkepTxn *txn, int64_t id, GString *out) {
    save(txn, TABLE, (Ids){1, &id}, out);
}

void skep_save_partitions(SkepTxn *txn, SkepPartitionList list, GString *out) {
    Ids ids = {list.n_partitions, skep_arena_new0(txn->arena, int64_t, list.n_partitions)};
    for (uint32_t i = 0; i < list.n_partitions; i++)
        ids.ids[i] = list.partitions[i].id;
    save(txn, PARTITION, ids, out);
}

/* Putting back */

typedef struct {
    SkepTxn *txn;
    const char *database;
    SkepDumpedTable table;
    uint32_t row;
    GHashTable *shared_columns; /* the ids of lists of columns that a table or partition still has */
} Return;

static const char *cell(const Return *at, const char *column) {
    const char **place = skep_dump_cell(at->txn, &at->table, at->row, column);
    return place ? *place : NULL;
}

/* Whether the row that `column` refers to exists, if it refers to one. */
static bool resolves(const Return *at, const char *column, const char *query) {
    return !cell(at, column) || skep_txn_run(at->txn, query, skep_cell_integer(cell(at, column))).n_rows;
}

static bool has_columns(const Return *at, const char *column) {
    return resolves(at, column, "SELECT 1 FROM CDS WHERE CD_ID = %ld");
}

static bool is_constraint_wanted(const Return *at) {
    static const char table_query[] = "SELECT 1 FROM TBLS WHERE TBL_ID = %ld";
    return resolves(at, "PARENT_TBL_ID", table_query) && resolves(at, "CHILD_TBL_ID", table_query) &&
           has_columns(at, "PARENT_CD_ID") && has_columns(at, "CHILD_CD_ID") &&
           !skep_txn_run(at->txn,
                         "SELECT 1 FROM KEY_CONSTRAINTS WHERE PARENT_TBL_ID = %s AND CONSTRAINT_NAME = %s "
                         "AND POSITION = %s",
                         cell(at, "PARENT_TBL_ID"), cell(at, "CONSTRAINT_NAME"), cell(at, "POSITION"))
                .n_rows;
}

/* The database may have been dropped and made again. */
static void place_table(const Return *at) {
    const SkepDatabase *database = skep_need_database(at->txn, at->database);
    const char **database_id = skep_dump_cell(at->txn, &at->table, at->row, "DB_ID");
    const char *name = cell(at, "TBL_NAME");
    if (!database || !database_id || !name)
        return;
    *database_id = skep_arena_printf(at->txn->arena, "%ld", database->id);
    skep_need_free_name(at->txn, at->database, name);
}

/* Whether the row is to be inserted. */
static bool prepare_row(const Return *at) {
    const char *name = at->table.name;
    if (g_str_equal(name, "DBS") && skep_read_database(at->txn, at->database))
        skep_txn_fail(at->txn, SKEP_ERROR_SEMANTIC, "Database %s already exists", at->database);
    if (g_str_equal(name, "TBLS"))
        place_table(at);
    if (g_str_equal(name, "NEXT_WRITE_ID") && cell(at, "NWI_TABLE"))
        skep_delete_txn_records(at->txn,
                                &(SkepTable){.database = at->database, .name = cell(at, "NWI_TABLE")});
    if (g_str_equal(name, "PARTITIONS") &&
        skep_txn_run(at->txn, "SELECT 1 FROM PARTITIONS WHERE TBL_ID = %ld AND PART_NAME = %s",
                     skep_cell_integer(cell(at, "TBL_ID")), cell(at, "PART_NAME"))
            .n_rows)
        skep_txn_fail(at->txn, SKEP_ERROR_SEMANTIC, "Partition already exists: %s", cell(at, "PART_NAME"));
    if (!g_str_equal(name, "CDS") && !g_str_equal(name, "COLUMNS_V2"))
        return !g_str_equal(name, "KEY_CONSTRAINTS") || is_constraint_wanted(at);
    const char *id = cell(at, "CD_ID");
    if (id && g_str_equal(name, "CDS") && has_columns(at, "CD_ID"))
        g_hash_table_add(at->shared_columns, (char *)id);
    return id && !g_hash_table_contains(at->shared_columns, id);
}

void skep_put_back_definition(SkepTxn *txn, char *dump, const char *database) {
    g_autoptr(GHashTable) shared_columns = g_hash_table_new(g_str_hash, g_str_equal);
    Return at = {.txn = txn, .database = database, .shared_columns = shared_columns};
    while (skep_dump_next(txn, &dump, &at.table)) {
        SkepRows *rows = &at.table.rows;
        uint32_t n_kept = 0;
        for (at.row = 0; at.row < rows->n_rows && skep_txn_ok(txn); at.row++)
            if (prepare_row(&at))
                memmove((void *)skep_row(*rows, n_kept++), (void *)skep_row(*rows, at.row),
                        rows->n_columns * sizeof *rows->cells);
        rows->n_rows = n_kept;
        skep_dump_insert(txn, &at.table);
    }
}
