/* Errors, and the limit on how far a statement may expand. */
#include "planner/binder/binding.h"

/* Views, CTEs, BETWEEN and the like repeat what they hold, so a short text can mean an enormous plan. */
#define MAX_WORK 10000000
#define MAX_NODES 100000

void skep_binder_adopt(SkepBinder *binder, GError *error, SkepPos pos) {
    skep_error_locate(&error, pos);
    if (binder->error)
        g_error_free(error);
    else
        binder->error = error;
}

void skep_binder_fail(SkepBinder *binder, int code, SkepPos pos, const char *format, ...) {
    va_list args;
    va_start(args, format);
    skep_binder_adopt(binder, g_error_new_valist(SKEP_ERROR, code, format, args), pos);
    va_end(args);
}

bool skep_binder_spend(SkepBinder *binder, size_t amount) {
    binder->work += amount;
    if (!binder->error && (binder->work > MAX_WORK || binder->query->n_nodes > MAX_NODES))
        skep_binder_fail(binder, SKEP_ERROR_LIMIT, SKEP_NO_POS,
                         "The statement expands to more than %d terms or %d operators", MAX_WORK, MAX_NODES);
    return !binder->error && skep_environment_check_cancelled(binder->context->environment, &binder->error);
}

static void spend_on(SkepBinder *binder, const SkepExpr *expr) {
    for (uint32_t i = 0; i < expr->n_args && skep_binder_spend(binder, 1); i++)
        spend_on(binder, expr->args[i]);
}

const SkepExpr *skep_binder_repeat(SkepBinder *binder, const SkepExpr *expr) {
    spend_on(binder, expr);
    return binder->error ? skep_expr_null(binder->arena, expr->type) : expr;
}

SkepRelation skep_binder_relation(SkepBinder *binder, SkepPlan *plan, const SkepNamedColumn *names) {
    SkepRelation relation = {.plan = plan};
    for (uint32_t i = 0; i < plan->n_outputs; i++) {
        SkepNamedColumn column = {.table = names[i].table, .name = names[i].name, .id = plan->outputs[i]};
        binder->query->columns[column.id].name = column.name;
        skep_arena_append(binder->arena, relation.columns, relation.n_columns, column);
    }
    return relation;
}

void skep_binder_note_shorthand(SkepBinder *binder, SkepPos pos, SkepRelation star) {
    SkepBindContext *context = binder->context;
    bool is_written = pos.line > 0; /* and not implied by other syntax */
    if (!context->finds_shorthands || binder->n_views || !is_written)
        return;
    SkepShorthand found = {.pos = pos};
    for (uint32_t i = 0; i < star.n_columns; i++)
        skep_arena_append(binder->arena, found.columns, found.n_columns,
                          ((struct SkepStarColumn){star.columns[i].table, star.columns[i].name}));
    skep_arena_append(binder->arena, context->shorthands, context->n_shorthands, found);
}

SkepRelation skep_binder_no_relation(SkepBinder *binder) {
    SkepExprList cells = {0};
    add_expr(binder, &cells, no_expr(binder));
    SkepRelation relation = {.plan = skep_binder_values(binder, 1, cells)};
    skep_arena_append(binder->arena, relation.columns, relation.n_columns,
                      ((SkepNamedColumn){.name = "", .id = relation.plan->outputs[0]}));
    return relation;
}
