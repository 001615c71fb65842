/* The sink of a write. Buckets, reducers, skewed values and constraints all become expressions, which are
 * computed beside the table's fields; see exec/plan/file_sink.h. */
#include "common/cast.h"
#include "common/value_text.h"
#include "planner/binder/entry.h"
#include "planner/parser/parser.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/acid.h"
#include "storage/table/buckets.h"
#include "storage/table/layout.h"

typedef struct {
    SkepBinder *binder;
    const SkepTable *table;
    const SkepLayout *layout;
    SkepFileSink sink;
    SkepExprList columns; /* the fields, and then the dynamic keys */
    SkepExprList sort_columns;
    const SkepExpr *slot, *number, *broken; /* each may be NULL */
} Arrangement;

static const SkepExpr *integer(SkepBinder *binder, uint32_t value) {
    return skep_binder_integer(binder, SKEP_TYPE_INT, value);
}

/* The place of a column that the table's definition names. */
static uint32_t field_named(const Arrangement *arrangement, const char *name) {
    const SkepTable *table = arrangement->table;
    uint32_t field = skep_table_field(table, name);
    if (field != UINT32_MAX)
        return field;
    skep_binder_fail(arrangement->binder, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                     "Table %s.%s is bucketed, sorted or skewed by '%s', which is not one of its columns",
                     table->database, table->name, name);
    return 0;
}

static void add_sort_key(Arrangement *arrangement, SkepFileSortKey key) {
    skep_arena_append(arrangement->binder->arena, arrangement->sink.sort_keys, arrangement->sink.n_sort_keys,
                      key);
}

/* Buckets */

static void arrange_buckets(Arrangement *arrangement) {
    SkepBinder *binder = arrangement->binder;
    const SkepTable *table = arrangement->table;
    SkepExprList keys = {0};
    for (uint32_t i = 0; i < table->bucket_columns.n_names; i++)
        add_expr(binder, &keys,
                 arrangement->columns.items[field_named(arrangement, table->bucket_columns.names[i])]);
    arrangement->sink.numbering = SKEP_FILES_BY_BUCKET;
    arrangement->number =
        skep_binder_bucket(binder, skep_bucketing_version(table) == 2 ? "murmur_hash" : "hash", keys,
                           (uint32_t)table->storage.n_buckets, SKEP_NO_POS);
    /* In a sorted bucket NULL is least, whatever it is for ORDER BY. */
    for (const SkepSortColumn *column = table->sort_columns;
         column < table->sort_columns + table->n_sort_columns; column++)
        add_sort_key(arrangement, (SkepFileSortKey){field_named(arrangement, column->name),
                                                    column->descending, !column->descending});
}

/* Reducers */

/* The query whose rows reach the sink through projections alone, if it has reducers. A volatile function,
 * such as one that numbers rows, must see them in their order. */
static const SkepReducedQuery *find_reduced(const SkepBindContext *context, const SkepPlan *plan) {
    for (;; plan = plan->children[0]) {
        for (uint32_t i = 0; i < context->n_reduced; i++)
            if (context->reduced[i].plan == plan)
                return &context->reduced[i];
        if (plan->kind != SKEP_PLAN_PROJECT)
            return NULL;
        for (uint32_t i = 0; i < plan->n_outputs; i++)
            if (plan->project.exprs[i]->flags & SKEP_FN_VOLATILE)
                return NULL;
    }
}

/* Takes a SORT out from below the projections at `*link`, and gives its keys over their outputs. */
static SkepExprList lift_sort(SkepBinder *binder, SkepPlan **link) {
    SkepPlan *node = *link;
    if (node->kind == SKEP_PLAN_PROJECT)
        return skep_binder_carry(binder, node, lift_sort(binder, &node->children[0]));
    SkepExprList keys = {0};
    for (uint32_t i = 0; i < node->sort.n_keys; i++)
        add_expr(binder, &keys, node->sort.keys[i].expr);
    *link = node->children[0];
    return keys;
}

/* The sink sorts each reducer's rows for itself. Without DISTRIBUTE BY, any reducer will do for a row. */
static void arrange_reducers(Arrangement *arrangement, SkepPlan **rows) {
    SkepBinder *binder = arrangement->binder;
    const SkepReducedQuery *reduced = find_reduced(binder->context, *rows);
    uint32_t n_reducers = skep_n_reducers(binder->context->conf);
    if (!reduced || (n_reducers == 1 && !reduced->is_distributed))
        return;
    bool has_number = reduced->is_distributed && n_reducers > 1;
    SkepExprList keys = reduced->plan->kind == SKEP_PLAN_SORT ? lift_sort(binder, rows) : (SkepExprList){0};
    arrangement->sink.numbering = SKEP_FILES_BY_REDUCER;
    if (has_number && keys.n)
        arrangement->number = keys.items[0];
    else if (n_reducers > 1)
        arrangement->number =
            skep_binder_bucket(binder, "murmur_hash", arrangement->columns, n_reducers, SKEP_NO_POS);
    else
        arrangement->number = integer(binder, 0);
    for (uint32_t i = has_number; i < keys.n; i++) {
        const SkepSortKey *key = &reduced->plan->sort.keys[i];
        add_sort_key(arrangement,
                     (SkepFileSortKey){arrangement->table->n_fields + arrangement->sort_columns.n,
                                       key->descending, key->nulls_first});
        add_expr(binder, &arrangement->sort_columns, keys.items[i]);
    }
}

/* Skew */

static const SkepExpr *has_skewed_value(const Arrangement *arrangement, const SkepSkew *skew,
                                        uint32_t value) {
    SkepBinder *binder = arrangement->binder;
    SkepExprList tests = {0};
    for (uint32_t i = 0; i < skew->columns.n_names; i++) {
        const SkepExpr *column = arrangement->columns.items[field_named(arrangement, skew->columns.names[i])];
        const SkepExpr *wanted = skep_binder_cast(
            binder, skep_binder_string(binder, skew->values[value].texts[i]), column->type, SKEP_NO_POS);
        add_expr(binder, &tests, skep_binder_compare(binder, SKEP_AST_EQ, column, wanted, SKEP_NO_POS));
    }
    return skep_binder_logic(binder, SKEP_EXPR_AND, tests);
}

/* A slot for each skewed value, and the last for all other rows. */
static void arrange_slots(Arrangement *arrangement) {
    SkepBinder *binder = arrangement->binder;
    const SkepTable *table = arrangement->table;
    const SkepSkew *skew = table->storage.skew;
    const char *seal = arrangement->sink.numbering == SKEP_FILES_BY_BUCKET
                           ? skep_bucket_seal(table, arrangement->layout, binder->arena)
                           : "";
    uint32_t n_values = skew && skew->as_directories && !skep_table_has_row_ids(table) ? skew->n_values : 0;
    arrangement->sink.n_slots = n_values + 1;
    SkepFileSlot *slots = arrangement->sink.slots =
        skep_arena_new0(binder->arena, SkepFileSlot, n_values + 1);
    slots[0] = (SkepFileSlot){"", seal};
    if (n_values == 0)
        return;
    SkepExprList cases = {0};
    for (uint32_t i = 0; i <= n_values; i++) {
        uint32_t value = i < n_values ? i : SKEP_SKEW_OTHERS;
        slots[i].folder = skep_skew_folder(skew, i, binder->arena);
        slots[i].seal = skep_arena_printf(binder->arena, "%s%s", seal,
                                          skep_skew_seal(table, arrangement->layout, value, binder->arena));
        if (i < n_values)
            add_expr(binder, &cases, has_skewed_value(arrangement, skew, i));
        add_expr(binder, &cases, integer(binder, i));
    }
    arrangement->slot = skep_binder_choice(binder, SKEP_EXPR_CASE, cases, SKEP_NO_POS);
}

/* Constraints */

const SkepAstExpr *skep_binder_parse_constraint(SkepBinder *binder, const SkepConstraint *constraint) {
    GError *error = NULL;
    const SkepAstExpr *ast =
        skep_parse_expr(binder->arena, constraint->expression ? constraint->expression : "", &error);
    if (!ast) {
        g_prefix_error(&error, "Constraint %s: ", constraint->name);
        skep_binder_adopt(binder, error, SKEP_NO_POS);
    }
    return ast;
}

/* All of the table's columns by name, over a projection that adds the static partition keys. */
static SkepRelation whole_row(const Arrangement *arrangement, const SkepBoundInsert *insert, SkepPlan *rows) {
    SkepBinder *binder = arrangement->binder;
    const SkepTable *table = arrangement->table;
    SkepRelation row = {0};
    for (uint32_t i = 0; i < table->n_fields + table->n_partition_keys; i++) {
        const SkepExpr *column;
        if (i < table->n_fields || i >= table->n_fields + insert->n_static_keys) {
            column = arrangement->columns.items[i < table->n_fields ? i : i - insert->n_static_keys];
        } else {
            const char *text = insert->static_values[i - table->n_fields];
            const SkepExpr *value = !text || g_str_equal(text, skep_binder_default_partition(binder))
                                        ? no_expr(binder)
                                        : skep_binder_string(binder, text);
            value = skep_binder_convert(binder, value, table->fields[i].type);
            column = skep_binder_carry(binder, rows, EXPR_LIST(value)).items[0];
        }
        skep_arena_append(
            binder->arena, row.columns, row.n_columns,
            ((SkepNamedColumn){.table = table->name, .name = table->fields[i].name, .id = column->column}));
    }
    return row;
}

/* True for a row that breaks it. A CHECK that gives NULL holds. */
static const SkepExpr *breach(SkepBlock *block, const SkepConstraint *constraint) {
    SkepBinder *binder = block->binder;
    if (constraint->kind == SKEP_CONSTRAINT_NOT_NULL) {
        SkepAstExpr name = {
            .kind = SKEP_AST_NAME,
            .name = {constraint->columns.names[0], constraint->columns.names[0], SKEP_NO_POS}};
        return skep_binder_test(binder, SKEP_EXPR_IS_NULL,
                                skep_binder_expr(block, skep_arena_copy(binder->arena, &name, sizeof name)));
    }
    const SkepAstExpr *ast = skep_binder_parse_constraint(binder, constraint);
    const SkepExpr *holds = ast ? skep_binder_condition(block, ast) : no_expr(binder);
    if (block->subqueries.n)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "Constraint %s has a subquery",
                         constraint->name);
    return skep_binder_test(binder, SKEP_EXPR_NOT, holds);
}

static void arrange_constraints(Arrangement *arrangement, const SkepRelation *row) {
    SkepBinder *binder = arrangement->binder;
    const SkepTable *table = arrangement->table;
    SkepFileSink *sink = &arrangement->sink;
    SkepBlock block = new_block(binder, NULL, row);
    SkepExprList cases = {0};
    for (uint32_t i = 0; i < table->n_constraints; i++) {
        const SkepConstraint *constraint = &table->constraints[i];
        bool is_not_null = constraint->kind == SKEP_CONSTRAINT_NOT_NULL && constraint->columns.n_names;
        if (!constraint->enabled || !(is_not_null || constraint->kind == SKEP_CONSTRAINT_CHECK))
            continue;
        add_expr(binder, &cases, breach(&block, constraint));
        add_expr(binder, &cases, integer(binder, sink->n_constraints));
        skep_arena_append(
            binder->arena, sink->constraints, sink->n_constraints,
            skep_arena_printf(binder->arena,
                              is_not_null ? "A row of %s.%s has NULL in %s"
                                          : "A row of %s.%s fails CHECK (%s)",
                              table->database, table->name,
                              is_not_null ? constraint->columns.names[0] : constraint->expression));
    }
    if (cases.n == 0)
        return;
    add_expr(binder, &cases, no_expr(binder));
    arrangement->broken = skep_binder_choice(binder, SKEP_EXPR_CASE, cases, SKEP_NO_POS);
}

/* The node */

static SkepPlan *sink_input(const Arrangement *arrangement, SkepPlan *rows) {
    SkepBinder *binder = arrangement->binder;
    SkepExprList exprs = {0};
    uint32_t n_fields = arrangement->table->n_fields;
    for (uint32_t i = 0; i < n_fields; i++)
        add_expr(binder, &exprs, arrangement->columns.items[i]);
    for (uint32_t i = 0; i < arrangement->sort_columns.n; i++)
        add_expr(binder, &exprs, arrangement->sort_columns.items[i]);
    for (uint32_t i = n_fields; i < arrangement->columns.n; i++)
        add_expr(binder, &exprs, arrangement->columns.items[i]);
    const SkepExpr *added[] = {arrangement->slot, arrangement->number, arrangement->broken};
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++)
        if (added[i])
            add_expr(binder, &exprs, added[i]);
    return exprs.n == arrangement->columns.n && exprs.n == rows->n_outputs
               ? rows
               : skep_binder_project(binder, rows, exprs);
}

static void add_dynamic_key(SkepBinder *binder, SkepFileSink *sink, const SkepField *key) {
    const char *for_null = sink->default_partition;
    if (key->type->phys != SKEP_PHYS_STRING &&
        !skep_parse_value(for_null, strlen(for_null), key->type, binder->context->environment).is_null)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                         "hive.exec.default.partition.name is '%s', which would be read as a value of %s",
                         for_null, key->name);
    skep_arena_append(binder->arena, sink->dynamic_keys, sink->n_dynamic_keys, key->name);
}

/* A table that is made from its query may still have other columns, if its serde decides on them. */
static SkepPlan *in_new_tables_types(SkepBinder *binder, const SkepTable *table, SkepPlan *rows) {
    SkepExprList exprs = skep_binder_outputs(binder, rows);
    if (exprs.n != table->n_fields + table->n_partition_keys) {
        skep_binder_fail(binder, SKEP_ERROR_INSERT_MISMATCH, SKEP_NO_POS,
                         "The schema has %u columns, and the query gives %u",
                         table->n_fields + table->n_partition_keys, exprs.n);
        return rows;
    }
    bool differs = false;
    for (uint32_t i = 0; i < exprs.n; i++) {
        const SkepType *from = exprs.items[i]->type, *to = table->fields[i].type;
        if (from == to)
            continue;
        differs = true;
        if (!skep_cast_is_allowed(from, to))
            skep_binder_fail(binder, SKEP_ERROR_INSERT_MISMATCH, SKEP_NO_POS,
                             "Cannot convert column %s from %s to %s.", table->fields[i].name, from->name,
                             to->name);
        exprs.items[i] = skep_binder_cast(binder, exprs.items[i], to, SKEP_NO_POS);
    }
    return differs ? skep_binder_project(binder, rows, exprs) : rows;
}

static SkepPlan *arrange_deletes(const Arrangement *arrangement, const SkepBoundInsert *insert) {
    SkepBinder *binder = arrangement->binder;
    const SkepTable *table = arrangement->table;
    SkepPlan *node = skep_plan_new(binder->query, SKEP_PLAN_FILE_SINK, 1, &insert->rows);
    node->sink.events = (SkepEventSink){.kind = SKEP_EVENTS_DELETES, .table_layout = arrangement->layout};
    skep_file_sink_take_ids(&node->sink, false, binder->arena);
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        skep_arena_append(binder->arena, node->sink.dynamic_keys, node->sink.n_dynamic_keys,
                          table->fields[table->n_fields + k].name);
    return node;
}

static SkepPlan *arrange(Arrangement *arrangement, const SkepBoundInsert *insert) {
    SkepBinder *binder = arrangement->binder;
    const SkepTable *table = arrangement->table;
    SkepPlan *rows = table->id ? insert->rows : in_new_tables_types(binder, table, insert->rows);
    if (skep_table_has_row_ids(table) && !skep_layout_property(arrangement->layout, SKEP_ORC_EVENTS_KEY))
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                         "%s.%s is a full transactional table, and is not stored as ORC", table->database,
                         table->name);
    if (binder->error)
        return NULL;
    if (skep_change_removes(insert->change))
        return arrange_deletes(arrangement, insert);
    if (skep_table_has_row_ids(table))
        arrangement->sink.events =
            (SkepEventSink){.kind = SKEP_EVENTS_INSERTS, .table_layout = arrangement->layout};
    if (rows->kind != SKEP_PLAN_PROJECT && table->n_constraints)
        rows = skep_binder_project(binder, rows, skep_binder_outputs(binder, rows));
    arrangement->columns = skep_binder_outputs(binder, rows);
    if (table->n_constraints) {
        SkepRelation row = whole_row(arrangement, insert, rows);
        arrange_constraints(arrangement, &row);
    }
    if (table->storage.n_buckets > 0 && table->bucket_columns.n_names)
        arrange_buckets(arrangement);
    else
        arrange_reducers(arrangement, &rows);
    arrange_slots(arrangement);
    SkepFileSink *sink = &arrangement->sink;
    sink->default_partition = skep_binder_default_partition(binder);
    sink->n_sort_columns = arrangement->sort_columns.n;
    for (uint32_t k = insert->n_static_keys; k < table->n_partition_keys; k++)
        add_dynamic_key(binder, sink, &table->fields[table->n_fields + k]);
    rows = sink_input(arrangement, rows);
    SkepPlan *node = skep_plan_new(binder->query, SKEP_PLAN_FILE_SINK, 1, &rows);
    node->sink = *sink;
    return node;
}

SkepPlan *skep_bind_sink(SkepBindContext *context, const SkepBoundInsert *insert, GError **error) {
    const SkepLayout *layout =
        skep_table_layout(insert->table, &insert->table->storage, context->arena, error);
    if (!layout)
        return NULL;
    SkepBinder binder = skep_binder_begin(context, insert->query);
    Arrangement arrangement = {
        .binder = &binder, .table = insert->table, .layout = layout, .sink.layout = layout};
    SkepPlan *node = arrange(&arrangement, insert);
    return skep_binder_end(&binder, node, error) ? node : NULL;
}
