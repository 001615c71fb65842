/* The refusals that hive.mapred.mode=strict and hive.strict.checks.* ask for. The one about partitions is in
 * the optimizer, which alone knows what prunes them. */
#include "conf/conf.h"
#include "planner/binder/binding.h"

static void refuse(SkepBinder *binder, int code, SkepPos pos, const char *what, const char *key) {
    if (skep_conf_is_strict(binder->context->conf, key))
        skep_binder_fail(binder, code, pos, "%s are disabled for safety reasons, by %s or hive.mapred.mode",
                         what, key);
}

void skep_binder_check_order(SkepBinder *binder, const SkepAstQuery *query) {
    if (query->is_order_total && !query->has_limit)
        refuse(binder, SKEP_ERROR_SEMANTIC, query->order.keys[0].expr->pos, "Order by-s without limit",
               "hive.strict.checks.orderby.no.limit");
}

static bool loses_digits(const SkepType *exact, const SkepType *other) {
    return (exact->kind == SKEP_TYPE_BIGINT && other->kind == SKEP_TYPE_DOUBLE) ||
           ((exact->kind == SKEP_TYPE_BIGINT || exact->kind == SKEP_TYPE_DECIMAL) &&
            skep_type_is_text(other));
}

void skep_binder_check_comparison(SkepBinder *binder, const SkepType *a, const SkepType *b, SkepPos pos) {
    if (loses_digits(a, b) || loses_digits(b, a))
        refuse(binder, SKEP_ERROR_WRONG_ARGUMENTS, pos, "Unsafe compares between different types",
               "hive.strict.checks.type.safety");
}

/* The sources of one FROM, in sets that conditions connect. */
typedef struct Source {
    struct Source *parent;
} Source;

typedef struct {
    SkepBinder *binder;
    GHashTable *sources; /* by column */
    uint32_t n_sets;
    Source *current; /* the set of the condition being read */
} Connections;

static void connect_column(const SkepExpr *column, void *data) {
    Connections *connections = data;
    Source *source = g_hash_table_lookup(connections->sources, column_key(column->column));
    while (source && source->parent)
        source = source->parent;
    if (!connections->current) {
        connections->current = source;
    } else if (source && source != connections->current) {
        source->parent = connections->current;
        connections->n_sets--;
    }
}

static void connect_all(Connections *connections, SkepExprList conjuncts) {
    for (uint32_t i = 0; i < conjuncts.n; i++) {
        connections->current = NULL;
        skep_expr_visit_columns(conjuncts.items[i], connect_column, connections);
    }
}

static void add_sources(Connections *connections, const SkepPlan *plan) {
    if (plan->kind == SKEP_PLAN_JOIN) {
        add_sources(connections, plan->children[0]);
        add_sources(connections, plan->children[1]);
        connect_all(connections, (SkepExprList){plan->join.n_conjuncts, plan->join.conjuncts});
        return;
    }
    Source *source = skep_arena_new0(connections->binder->arena, Source, 1);
    connections->n_sets++;
    for (uint32_t i = 0; i < plan->n_outputs; i++)
        g_hash_table_insert(connections->sources, column_key(plan->outputs[i]), source);
}

void skep_binder_check_products(SkepBinder *binder, const SkepPlan *from, SkepExprList where, SkepPos pos) {
    static const char key[] = "hive.strict.checks.cartesian.product";
    if (binder->error || from->kind != SKEP_PLAN_JOIN || !skep_conf_is_strict(binder->context->conf, key))
        return;
    g_autoptr(GHashTable) sources = column_table_new();
    Connections connections = {.binder = binder, .sources = sources};
    add_sources(&connections, from);
    connect_all(&connections, where);
    if (connections.n_sets > 1)
        refuse(binder, SKEP_ERROR_SEMANTIC, pos, "Cartesian products", key);
}
