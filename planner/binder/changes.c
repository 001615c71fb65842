/* UPDATE, DELETE and MERGE, as writes. The target's rows, joined to a MERGE's source, are computed once, with
 * the clause that each falls to. From them come the ids to delete, the new versions of the updated rows, and
 * the rows to insert. */
#include "planner/parser/changes.h"
#include "conf/conf.h"
#include "planner/binder/entry.h"
#include "storage/table/acid.h"
#include "storage/table/write.h"

enum {
    PARTITION_KEY_SET = 10292,
    BUCKET_COLUMN_SET = 10302,
    VIEW_CHANGED = 10402,
    NO_COLUMN_TO_SET = 10408,
    INSERT_ONLY_CHANGED = 10414,
};

/* What from.c adds to a target, in this order, as its last columns. */
enum { HIDDEN_WRITE, HIDDEN_PACKED_BUCKET, HIDDEN_ROW, HIDDEN_BUCKET, HIDDEN_PARTITION, N_HIDDEN };

typedef struct {
    SkepBinder *binder;
    const SkepStatement *statement;
    const SkepAstChanges *ast;
    const SkepTable *table;
    SkepRelation shared; /* the source's columns and the target's; then, with no name, each row's clause */
    uint32_t first_target;
    const SkepBoundInsert **link; /* where the next write goes */
} Changes;

static bool removes_rows(const SkepAstChanges *ast) {
    return ast->clauses[0].kind != SKEP_CHANGE_INSERT;
}

static void check_target(const Changes *changes) {
    const SkepTable *table = changes->table;
    SkepBinder *binder = changes->binder;
    SkepPos pos = changes->statement->table.name.pos;
    GError *refusal = NULL;
    if (table->view_text)
        skep_binder_fail(binder, VIEW_CHANGED, pos, "You cannot update or delete records in a view");
    else if (!skep_write_check_table(table, &refusal))
        skep_binder_adopt(binder, refusal, pos);
    else if (removes_rows(changes->ast) && !skep_table_is_transactional(table))
        skep_binder_fail(binder, SKEP_ERROR_NOT_TRANSACTIONAL, pos,
                         "Attempt to do update or delete on table %s.%s that is not transactional",
                         table->database, table->name);
    else if (removes_rows(changes->ast) && !skep_table_has_row_ids(table))
        skep_binder_fail(binder, INSERT_ONLY_CHANGED, pos,
                         "Attempt to do update or delete on table %s.%s that is insert-only transactional",
                         table->database, table->name);
    else if (!removes_rows(changes->ast))
        skep_binder_check_external(binder, table, pos);
}

static const SkepExpr *hidden_column(const Changes *changes, const SkepRelation *rows, uint32_t which) {
    return column_expr(changes->binder, rows->columns[rows->n_columns - N_HIDDEN + which].id);
}

static const SkepExpr *is_unmatched(const Changes *changes, const SkepRelation *rows) {
    return skep_binder_test(changes->binder, SKEP_EXPR_IS_NULL,
                            hidden_column(changes, rows, HIDDEN_PARTITION));
}

static const SkepExpr *clause_number(const Changes *changes, SkepAstChangeKind kind) {
    return skep_binder_integer(changes->binder, SKEP_TYPE_INT, kind);
}

/* A name that both sides have is the source's in the INSERT clause, where the target has no row. */
static SkepBlock clause_block(const Changes *changes, const SkepAstChange *clause, SkepRelation rows) {
    if (clause->kind == SKEP_CHANGE_INSERT) {
        rows.columns =
            skep_arena_copy(changes->binder->arena, rows.columns, rows.n_columns * sizeof *rows.columns);
        SkepScope source = {.n_columns = changes->first_target, .columns = rows.columns};
        for (uint32_t i = changes->first_target; i < rows.n_columns; i++)
            rows.columns[i].needs_table =
                skep_scope_next(changes->binder, &source, rows.columns[i].name, UINT32_MAX) != UINT32_MAX;
    }
    return new_block(changes->binder, NULL, &rows);
}

/* Joins the block's subqueries to `*plan`, and restates `exprs` over the result. */
static void join_subqueries(SkepBlock *block, SkepPlan **plan, SkepExprList exprs) {
    g_autoptr(GHashTable) values = column_table_new();
    *plan = skep_binder_join_subqueries(block->binder, *plan, block->subqueries, (SkepExprList){0}, values);
    for (uint32_t i = 0; i < exprs.n; i++)
        exprs.items[i] = skep_binder_substitute(block->binder, exprs.items[i], values);
}

/* Adds a column to `*plan`, whose others keep their ids. */
static const SkepExpr *computed_once(SkepBinder *binder, SkepPlan **plan, const SkepExpr *expr) {
    const SkepPlan *input = *plan;
    *plan = skep_binder_project(binder, *plan, skep_binder_outputs(binder, input));
    skep_plan_set_outputs(binder->query, *plan, input->n_outputs, input->outputs);
    return skep_binder_carry(binder, *plan, EXPR_LIST(expr)).items[0];
}

/* The kind of the first clause that holds for a row, or -1. As in Hive, a second WHEN MATCHED takes only the
 * rows for which the first is false, and not those for which it is NULL. */
static const SkepExpr *choose_clause(const Changes *changes, SkepRelation *rows) {
    SkepBinder *binder = changes->binder;
    const SkepAstChanges *ast = changes->ast;
    SkepExprList cases = {0};
    const SkepExpr *earlier = NULL; /* the condition of a first WHEN MATCHED, as a column */
    for (const SkepAstChange *clause = ast->clauses; clause < ast->clauses + ast->n_clauses; clause++) {
        SkepBlock block = clause_block(changes, clause, *rows);
        SkepExprList tests = {0};
        if (earlier && clause->kind != SKEP_CHANGE_INSERT)
            add_expr(binder, &tests, skep_binder_test(binder, SKEP_EXPR_NOT, earlier));
        if (clause->kind == SKEP_CHANGE_INSERT)
            add_expr(binder, &tests, is_unmatched(changes, rows));
        else if (skep_ast_change(ast, SKEP_CHANGE_INSERT))
            add_expr(binder, &tests, skep_binder_test(binder, SKEP_EXPR_NOT, is_unmatched(changes, rows)));
        if (clause->condition)
            add_expr(binder, &tests, skep_binder_condition(&block, clause->condition));
        join_subqueries(&block, &rows->plan, tests);
        const SkepExpr *holds = skep_binder_logic(binder, SKEP_EXPR_AND, tests);
        if (clause == ast->clauses && skep_ast_change(ast, SKEP_CHANGE_UPDATE) &&
            skep_ast_change(ast, SKEP_CHANGE_DELETE))
            holds = earlier = computed_once(binder, &rows->plan, holds);
        add_expr(binder, &cases, holds);
        add_expr(binder, &cases, clause_number(changes, clause->kind));
    }
    add_expr(binder, &cases, skep_binder_integer(binder, SKEP_TYPE_INT, -1));
    return skep_binder_choice(binder, SKEP_EXPR_CASE, cases, changes->statement->pos);
}

static void share_rows(Changes *changes) {
    SkepBinder *binder = changes->binder;
    const SkepAstChanges *ast = changes->ast;
    SkepAstSource join = {.kind = SKEP_SOURCE_JOIN,
                          .pos = ast->target->pos,
                          .join = skep_ast_change(ast, SKEP_CHANGE_INSERT) ? SKEP_AST_JOIN_LEFT
                                                                           : SKEP_AST_JOIN_INNER,
                          .left = ast->source,
                          .right = ast->target,
                          .on = ast->on};
    SkepRelation rows =
        skep_binder_from(binder, NULL, &(SkepAstSelect){.from = ast->source ? &join : ast->target});
    if (binder->error)
        return;
    for (changes->first_target = rows.n_columns;
         changes->first_target > 0 &&
         rows.columns[changes->first_target - 1].table == ast->target->alias.text;)
        changes->first_target--;
    SkepBlock block = new_block(binder, NULL, &rows);
    SkepExprList where = skep_binder_conjuncts(&block, ast->where), columns = {0};
    g_autoptr(GHashTable) values = column_table_new();
    rows.plan = skep_binder_join_subqueries(binder, rows.plan, block.subqueries, where, values);
    for (uint32_t i = 0; i < rows.n_columns; i++)
        add_expr(binder, &columns, column_expr(binder, rows.columns[i].id));
    add_expr(binder, &columns, choose_clause(changes, &rows));
    changes->shared = rows;
    changes->shared.plan = skep_binder_share(binder, skep_binder_project(binder, rows.plan, columns));
}

/* A use of the shared rows. */
static SkepRelation refer(const Changes *changes, const SkepExpr **clause) {
    SkepBinder *binder = changes->binder;
    SkepRelation rows = changes->shared;
    rows.plan = skep_binder_reference(binder, rows.plan);
    rows.columns = skep_arena_copy(binder->arena, rows.columns, rows.n_columns * sizeof *rows.columns);
    for (uint32_t i = 0; i < rows.n_columns; i++)
        rows.columns[i].id = rows.plan->outputs[i];
    *clause = column_expr(binder, rows.plan->outputs[rows.n_columns]);
    return rows;
}

static const SkepExpr *falls_to(const Changes *changes, const SkepExpr *clause, SkepAstChangeKind kind) {
    return skep_binder_compare(changes->binder, SKEP_AST_EQ, clause, clause_number(changes, kind),
                               SKEP_NO_POS);
}

static void add_write(Changes *changes, SkepBoundInsert write) {
    write.query = changes->binder->query;
    write.table = changes->table;
    SkepBoundInsert *added = skep_arena_copy(changes->binder->arena, &write, sizeof write);
    *changes->link = added;
    changes->link = &added->next;
}

/* As in Hive, a row may not be matched twice even if no clause then applies to it. */
static void bind_deletes(Changes *changes) {
    SkepBinder *binder = changes->binder;
    const SkepExpr *clause;
    SkepRelation rows = refer(changes, &clause);
    const SkepExpr *is_deleted = skep_binder_logic(binder, SKEP_EXPR_OR,
                                                   EXPR_LIST(falls_to(changes, clause, SKEP_CHANGE_UPDATE),
                                                             falls_to(changes, clause, SKEP_CHANGE_DELETE)));
    bool checks =
        changes->ast->source && skep_conf_bool(binder->context->conf, "hive.merge.cardinality.check");
    const SkepExpr *is_wanted =
        checks ? skep_binder_test(binder, SKEP_EXPR_NOT, is_unmatched(changes, &rows)) : is_deleted;
    SkepExprList columns = {0};
    for (uint32_t i = HIDDEN_WRITE; i <= HIDDEN_ROW; i++)
        add_expr(binder, &columns, hidden_column(changes, &rows, i));
    add_expr(binder, &columns, is_deleted);
    if (changes->table->n_partition_keys)
        add_expr(binder, &columns, hidden_column(changes, &rows, HIDDEN_PARTITION));
    add_expr(binder, &columns, hidden_column(changes, &rows, HIDDEN_BUCKET));
    add_write(changes, (SkepBoundInsert){
                           .rows = skep_binder_project(
                               binder, skep_binder_filter(binder, rows.plan, EXPR_LIST(is_wanted)), columns),
                           .change = skep_ast_change(changes->ast, SKEP_CHANGE_UPDATE) ? SKEP_ROWS_REPLACED
                                                                                       : SKEP_ROWS_DELETED,
                           .refuses_repeats = checks});
}

/* For each of the table's columns and keys, the number of the assignment that sets it, or UINT32_MAX. As in
 * Hive, the last of several wins. */
static uint32_t *match_assignments(const Changes *changes, SkepScope *targets, SkepNames names) {
    SkepBinder *binder = changes->binder;
    const SkepTable *table = changes->table;
    uint32_t *sources = skep_arena_new0(binder->arena, uint32_t, targets->n_columns);
    memset(sources, 0xFF, targets->n_columns * sizeof *sources);
    for (uint32_t i = 0; i < names.n; i++) {
        const SkepName *name = &names.items[i];
        uint32_t field = skep_scope_next(binder, targets, name->text, UINT32_MAX);
        if (field == UINT32_MAX)
            skep_binder_fail(binder, NO_COLUMN_TO_SET, name->pos,
                             "Target column \"%s\" of set clause is not found in table \"%s.%s\"%s",
                             name->spelling, table->database, table->name,
                             skep_binder_nearest_column(binder, targets, NULL, name));
        else if (field >= table->n_fields)
            skep_binder_fail(binder, PARTITION_KEY_SET, name->pos,
                             "Updating values of partition columns is not supported");
        else if (table->storage.n_buckets > 0 && skep_names_contain(table->bucket_columns, name->text))
            skep_binder_fail(binder, BUCKET_COLUMN_SET, name->pos,
                             "Updating values of bucketing columns is not supported.  Column %s.",
                             name->text);
        else
            sources[field] = i;
    }
    return sources;
}

static const uint32_t *match_values(const Changes *changes, SkepScope *targets, const SkepAstChange *clause) {
    if (clause->kind == SKEP_CHANGE_UPDATE)
        return match_assignments(changes, targets, clause->columns);
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    const uint32_t *sources =
        skep_binder_match_columns(changes->binder, changes->table, targets, clause->columns, types);
    if (types->len != clause->values.n)
        skep_binder_fail(changes->binder, SKEP_ERROR_INSERT_MISMATCH, clause->pos,
                         "Column schema must have the same length as values (%u vs %u)", types->len,
                         clause->values.n);
    return sources;
}

/* The rows that an UPDATE or an INSERT clause adds. */
static void bind_new_rows(Changes *changes, const SkepAstChange *clause) {
    SkepBinder *binder = changes->binder;
    const SkepTable *table = changes->table;
    bool updates = clause->kind == SKEP_CHANGE_UPDATE;
    SkepScope targets = skep_binder_target_columns(binder, &(SkepBoundInsert){.table = table});
    const uint32_t *sources = match_values(changes, &targets, clause);
    const SkepAstExpr **defaults = skep_binder_find_defaults(binder, table, &targets);
    const SkepExpr *chosen;
    SkepRelation rows = refer(changes, &chosen);
    SkepPlan *plan =
        skep_binder_filter(binder, rows.plan, EXPR_LIST(falls_to(changes, chosen, clause->kind)));
    SkepBlock block = clause_block(changes, clause, rows);
    SkepExprList exprs = {0};
    for (uint32_t i = 0; i < targets.n_columns && !binder->error; i++) {
        const SkepAstExpr *value = sources[i] == UINT32_MAX ? NULL : clause->values.items[sources[i]];
        bool is_default = value ? skep_binder_is_default(value) : !updates;
        const SkepExpr *expr = is_default && defaults[i]
                                   ? skep_binder_expr(&(SkepBlock){.binder = binder}, defaults[i])
                               : is_default ? no_expr(binder)
                               : value      ? skep_binder_expr(&block, value)
                                            : column_expr(binder, rows.columns[changes->first_target + i].id);
        add_expr(binder, &exprs,
                 skep_binder_stored_value(binder, expr, &table->fields[i], &changes->statement->table.name,
                                          value ? value->pos : clause->pos));
    }
    join_subqueries(&block, &plan, exprs);
    add_write(changes, (SkepBoundInsert){.rows = skep_binder_project(binder, plan, exprs),
                                         .change = updates ? SKEP_ROWS_UPDATED : SKEP_ROWS_MERGED_IN});
}

const SkepBoundInsert *skep_bind_changes(SkepBindContext *context, const SkepStatement *statement,
                                         GError **error) {
    SkepBinder binder = skep_binder_begin(context, NULL);
    const SkepBoundInsert *first = NULL;
    Changes changes = {.binder = &binder, .statement = statement, .ast = statement->changes, .link = &first};
    SkepAccess *access = skep_binder_access(&binder, &statement->table);
    if (!access)
        return skep_binder_end(&binder, NULL, error);
    access->written = true;
    changes.table = access->table;
    check_target(&changes);
    if (!binder.error)
        share_rows(&changes);
    if (!binder.error && removes_rows(changes.ast))
        bind_deletes(&changes);
    for (uint32_t i = 0; !binder.error && i < changes.ast->n_clauses; i++)
        if (changes.ast->clauses[i].kind != SKEP_CHANGE_DELETE)
            bind_new_rows(&changes, &changes.ast->clauses[i]);
    return skep_binder_end(&binder, first, error);
}
