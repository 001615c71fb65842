/* Constraints, in KEY_CONSTRAINTS: a row for each column of each. A row names a column by its position in a
 * list of columns, or with no list among the partition keys. The "parent" of a row is the table that has the
 * constraint, except that a foreign key is the "child" of the table that it refers to. */
#include "storage/metastore/records.h"

enum { RELIED_ON = 1, VALIDATED = 2, ENABLED = 4 };

#define COLUMN_OF(side)                                                                                      \
    "coalesce((SELECT COLUMN_NAME FROM COLUMNS_V2 WHERE CD_ID = K." side "_CD_ID AND INTEGER_IDX = K." side  \
    "_INTEGER_IDX), (SELECT PKEY_NAME FROM PARTITION_KEYS WHERE K." side                                     \
    "_CD_ID IS NULL AND TBL_ID = K." side "_TBL_ID AND INTEGER_IDX = K." side "_INTEGER_IDX))"

static void add_name(SkepNameList *list, const char *name, SkepArena *arena) {
    if (name)
        skep_arena_append(arena, list->names, list->n_names, name);
}

void skep_read_constraints(SkepTxn *txn, SkepTable *table) {
    SkepRows rows = skep_txn_run(
        txn,
        "SELECT K.CONSTRAINT_TYPE, K.CONSTRAINT_NAME, K.ENABLE_VALIDATE_RELY, K.DEFAULT_VALUE, D.NAME, "
        "T.TBL_NAME, " COLUMN_OF("PARENT") ", " COLUMN_OF(
            "CHILD") " FROM KEY_CONSTRAINTS K "
                     "JOIN TBLS T ON T.TBL_ID = K.PARENT_TBL_ID JOIN DBS D ON D.DB_ID = T.DB_ID "
                     "WHERE (K.PARENT_TBL_ID = %ld AND K.CONSTRAINT_TYPE <> 1) OR K.CHILD_TBL_ID = %ld "
                     "ORDER BY 1, 2, K.POSITION",
        table->id, table->id);
    SkepConstraint *all = skep_arena_new0(txn->arena, SkepConstraint, rows.n_rows), *last = NULL;
    table->constraints = all;
    table->n_constraints = 0;
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        int64_t kind = skep_cell_integer(row[0]), flags = skep_cell_integer(row[2]);
        if (kind < SKEP_CONSTRAINT_PRIMARY_KEY || kind > SKEP_CONSTRAINT_CHECK)
            continue;
        if (!last || last->kind != kind || !g_str_equal(last->name, row[1])) {
            last = &all[table->n_constraints++];
            *last = (SkepConstraint){.kind = (SkepConstraintKind)kind,
                                     .name = row[1],
                                     .expression = row[3],
                                     .enabled = flags & ENABLED,
                                     .validated = flags & VALIDATED,
                                     .relied_on = flags & RELIED_ON};
        }
        bool is_foreign = kind == SKEP_CONSTRAINT_FOREIGN_KEY;
        add_name(&last->columns, row[is_foreign ? 7 : 6], txn->arena);
        if (is_foreign) {
            last->parent_database = row[4];
            last->parent_table = row[5];
            add_name(&last->parent_columns, row[6], txn->arena);
        }
    }
}

bool skep_catalog_tables_with(SkepCatalog *catalog, SkepConstraintKind kind, SkepArena *arena,
                              SkepTableList *out, GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepRows rows =
        skep_txn_run(&txn,
                     "SELECT DISTINCT D.NAME, T.TBL_NAME FROM KEY_CONSTRAINTS K JOIN TBLS T ON T.TBL_ID = "
                     "coalesce(K.CHILD_TBL_ID, K.PARENT_TBL_ID) JOIN DBS D ON D.DB_ID = T.DB_ID "
                     "WHERE K.CONSTRAINT_TYPE = %d AND D.CTLG_NAME = 'hive' ORDER BY 1, 2",
                     kind);
    *out = (SkepTableList){rows.n_rows, skep_arena_new0(arena, SkepTableSummary, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++)
        out->tables[i] = (SkepTableSummary){.database = skep_row(rows, i)[0], .name = skep_row(rows, i)[1]};
    return skep_txn_end(&txn, error);
}

/* As text, so that each may be NULL. */
typedef struct {
    const char *table_id, *columns_id, *index;
} Reference;

/* `name` is NULL for the table as a whole. */
static Reference refer_to(SkepTxn *txn, const SkepTable *table, const char *name) {
    int64_t field = name ? skep_table_find_field(table, name) : -1;
    if (name && field < 0)
        skep_txn_fail(txn, SKEP_ERROR_NO_QUALIFIED_COLUMN, "Column %s is not in table %s.%s", name,
                      table->database, table->name);
    bool is_key = field >= table->n_fields;
    return (Reference){skep_arena_printf(txn->arena, "%ld", table->id),
                       is_key || field < 0 ? NULL
                                           : skep_arena_printf(txn->arena, "%ld", table->storage.columns_id),
                       skep_arena_printf(txn->arena, "%ld", is_key ? field - table->n_fields : field)};
}

/* NULL, and the transaction fails, unless it has a key of those columns, and they have the child's types. */
static const SkepTable *need_parent(SkepTxn *txn, const SkepTable *child, const SkepConstraint *key) {
    const SkepTable *parent = skep_read_table(txn, key->parent_database, key->parent_table);
    if (!parent) {
        skep_txn_fail(txn, SKEP_ERROR_NO_TABLE, "Parent table not found: %s.%s", key->parent_database,
                      key->parent_table);
        return NULL;
    }
    bool found = false;
    for (uint32_t i = 0; i < parent->n_constraints; i++) {
        const SkepConstraint *other = &parent->constraints[i];
        found |= (other->kind == SKEP_CONSTRAINT_PRIMARY_KEY || other->kind == SKEP_CONSTRAINT_UNIQUE) &&
                 skep_names_equal(other->columns, key->parent_columns);
    }
    for (uint32_t i = 0; found && i < key->columns.n_names; i++) {
        int64_t own = skep_table_find_field(child, key->columns.names[i]);
        int64_t other = skep_table_find_field(parent, key->parent_columns.names[i]);
        found = own >= 0 && other >= 0 && child->fields[own].type == parent->fields[other].type;
        if (parent->id == child->id && own == other)
            skep_txn_fail(txn, SKEP_ERROR_SEMANTIC,
                          "Cannot be both foreign and primary/unique key on same table: %s",
                          key->columns.names[i]);
    }
    if (!found)
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC,
                      "Foreign key references %s.%s but no corresponding primary key or unique key exists, "
                      "with those columns in that order and of the same types",
                      parent->database, parent->name);
    return skep_txn_ok(txn) ? parent : NULL;
}

static bool is_taken(SkepTxn *txn, const SkepTable *table, const char *name) {
    return skep_txn_run(txn,
                        "SELECT 1 FROM KEY_CONSTRAINTS WHERE (PARENT_TBL_ID = %ld OR CHILD_TBL_ID = %ld) "
                        "AND CONSTRAINT_NAME = %s",
                        table->id, table->id, name)
        .n_rows;
}

static void insert_constraint(SkepTxn *txn, const SkepTable *table, const SkepConstraint *constraint,
                              uint32_t number) {
    static const char *const prefixes[] = {"pk", "fk", "uk", "nn", "dc", "ch"};
    bool is_foreign = constraint->kind == SKEP_CONSTRAINT_FOREIGN_KEY;
    const SkepTable *parent = is_foreign ? need_parent(txn, table, constraint) : table;
    if (!parent)
        return;
    const char *name = constraint->name;
    while (!constraint->name && (!name || is_taken(txn, parent, name)))
        name = skep_arena_printf(txn->arena, "%s_%ld_%ld_%u", prefixes[constraint->kind], table->id,
                                 g_get_real_time() / 1000, number++);
    if (is_taken(txn, table, name) || is_taken(txn, parent, name))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Constraint name already exists: %s", name);
    if (constraint->kind == SKEP_CONSTRAINT_PRIMARY_KEY &&
        skep_txn_run(txn, "SELECT 1 FROM KEY_CONSTRAINTS WHERE PARENT_TBL_ID = %ld AND CONSTRAINT_TYPE = 0",
                     table->id)
            .n_rows)
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Primary key already exists for: %s.%s", table->database,
                      table->name);

    int flags = (constraint->enabled ? ENABLED : 0) | (constraint->validated ? VALIDATED : 0) |
                (constraint->relied_on ? RELIED_ON : 0);
    const char *rule = is_foreign ? "0" : NULL;
    SkepNameList columns = is_foreign ? constraint->parent_columns : constraint->columns;
    for (uint32_t i = 0; i < MAX(columns.n_names, 1); i++) {
        Reference to = refer_to(txn, parent, columns.n_names ? columns.names[i] : NULL);
        Reference from = is_foreign ? refer_to(txn, table, constraint->columns.names[i]) : (Reference){0};
        skep_txn_run(
            txn,
            "INSERT INTO KEY_CONSTRAINTS (CONSTRAINT_NAME, POSITION, CONSTRAINT_TYPE, PARENT_TBL_ID, "
            "PARENT_CD_ID, PARENT_INTEGER_IDX, CHILD_TBL_ID, CHILD_CD_ID, CHILD_INTEGER_IDX, "
            "UPDATE_RULE, DELETE_RULE, ENABLE_VALIDATE_RELY, DEFAULT_VALUE) "
            "VALUES (%s, %u, %d, %s, %s, %s, %s, %s, %s, %s, %s, %d, %s)",
            name, i + 1, constraint->kind, to.table_id, to.columns_id, to.index, from.table_id,
            from.columns_id, from.index, rule, rule, flags, constraint->expression);
    }
}

void skep_insert_constraints(SkepTxn *txn, const SkepTable *table, uint32_t n_constraints,
                             const SkepConstraint *constraints) {
    /* Foreign keys come last, for they may refer to the others. */
    for (int is_foreign = false; is_foreign <= true; is_foreign++)
        for (uint32_t i = 0; i < n_constraints; i++)
            if ((constraints[i].kind == SKEP_CONSTRAINT_FOREIGN_KEY) == is_foreign)
                insert_constraint(txn, table, &constraints[i], i);
}

void skep_delete_constraint(SkepTxn *txn, const SkepTable *table, const char *name) {
    if (!is_taken(txn, table, name))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC,
                      "The constraint: %s does not exist for the associated table: %s.%s", name,
                      table->database, table->name);
    skep_txn_run(txn,
                 "DELETE FROM KEY_CONSTRAINTS WHERE (PARENT_TBL_ID = %ld OR CHILD_TBL_ID = %ld) "
                 "AND CONSTRAINT_NAME = %s",
                 table->id, table->id, name);
}

/* Where a column went, or -1. It was renamed if just one name is new and there are as many as before. */
static int64_t new_position(const SkepTable *old, const SkepTable *changed, int64_t position) {
    if (position < 0 || position >= old->n_fields)
        return -1;
    int64_t found = skep_table_find_field(changed, old->fields[position].name);
    if (found >= 0 || old->n_fields != changed->n_fields)
        return found;
    for (uint32_t i = 0; i < changed->n_fields; i++) {
        if (skep_table_find_field(old, changed->fields[i].name) >= 0)
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

static void move_side(SkepTxn *txn, const char *side, const SkepTable *old, const SkepTable *changed) {
    g_autofree char *find =
        g_strdup_printf("SELECT PARENT_TBL_ID, CONSTRAINT_NAME, POSITION, %1$s_INTEGER_IDX FROM "
                        "KEY_CONSTRAINTS WHERE %1$s_TBL_ID = %%ld AND %1$s_CD_ID IS NOT NULL",
                        side);
    g_autofree char *move =
        g_strdup_printf("UPDATE KEY_CONSTRAINTS SET %1$s_CD_ID = %%ld, %1$s_INTEGER_IDX = %%ld "
                        "WHERE PARENT_TBL_ID = %%ld AND CONSTRAINT_NAME = %%s AND POSITION = %%ld",
                        side);
    SkepRows rows = skep_txn_run(txn, find, old->id);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        int64_t parent_id = skep_cell_integer(row[0]);
        int64_t position = new_position(old, changed, skep_cell_integer(row[3]));
        if (position >= 0)
            skep_txn_run(txn, move, changed->storage.columns_id, position, parent_id, row[1],
                         skep_cell_integer(row[2]));
        else
            skep_txn_run(txn,
                         "DELETE FROM KEY_CONSTRAINTS WHERE PARENT_TBL_ID = %ld AND CONSTRAINT_NAME = %s",
                         parent_id, row[1]);
    }
}

void skep_move_constraints(SkepTxn *txn, const SkepTable *old, const SkepTable *changed) {
    move_side(txn, "PARENT", old, changed);
    move_side(txn, "CHILD", old, changed);
}
