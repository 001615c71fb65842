/* rank(values) WITHIN GROUP (ORDER BY keys) and its kin: the rank that a row with those values would have.
 * Each is a formula over the number of rows that would come before it. */
#include "planner/binder/binding.h"

#define MAX_KEYS 100

static const SkepExpr *comes_before(SkepBinder *binder, SkepSortKey key, const SkepExpr *value, SkepPos pos) {
    const SkepExpr *key_is_null =
        skep_binder_test(binder, SKEP_EXPR_IS_NULL, skep_binder_repeat(binder, key.expr));
    const SkepExpr *value_is_null =
        skep_binder_test(binder, SKEP_EXPR_IS_NULL, skep_binder_repeat(binder, value));
    const SkepExpr *earlier = key.nulls_first ? key_is_null : value_is_null,
                   *later = key.nulls_first ? value_is_null : key_is_null;
    const SkepExpr *by_nulls = skep_binder_logic(
        binder, SKEP_EXPR_AND, EXPR_LIST(earlier, skep_binder_test(binder, SKEP_EXPR_NOT, later)));
    const SkepExpr *by_values =
        skep_binder_compare(binder, key.descending ? SKEP_AST_GT : SKEP_AST_LT, key.expr, value, pos);
    return skep_binder_logic(binder, SKEP_EXPR_OR, EXPR_LIST(by_nulls, by_values));
}

/* NULL unless the row comes before (or for cume_dist, ties); then TRUE, or for dense_rank its keys. */
static const SkepExpr *earlier_row(SkepBlock *block, const SkepAstExpr *ast, SkepWindowKind kind) {
    SkepBinder *binder = block->binder;
    const SkepExpr *is_before = skep_expr_boolean(binder->arena, kind == SKEP_WINDOW_CUME_DIST);
    SkepExprList keys = {0};
    for (uint32_t i = ast->args.n; i-- > 0;) {
        const SkepAstSortKey *written = &ast->within_group.keys[i];
        SkepSortKey key = skep_binder_sort_key(binder, written, skep_binder_expr(block, written->expr));
        key.nulls_first ^= key.descending; /* Hive reverses the place of NULLs along with the order */
        const SkepExpr *value = skep_binder_expr(block, ast->args.items[i]);
        const SkepExpr *is_tie =
            skep_binder_compare(binder, SKEP_AST_NOT_DISTINCT, key.expr, value, ast->pos);
        is_before = skep_binder_choice(
            binder, SKEP_EXPR_CASE, EXPR_LIST(is_tie, is_before, comes_before(binder, key, value, ast->pos)),
            ast->pos);
        add_expr(binder, &keys, key.expr);
    }
    const SkepExpr *row =
        kind == SKEP_WINDOW_DENSE_RANK
            ? skep_binder_convert(binder, skep_binder_apply(binder, "struct", keys, ast->pos),
                                  skep_type(SKEP_TYPE_STRING))
            : skep_expr_boolean(binder->arena, true);
    return skep_binder_choice(binder, SKEP_EXPR_CASE, EXPR_LIST(is_before, row, no_expr(binder)), ast->pos);
}

static const SkepExpr *count(SkepBlock *block, SkepBlock *inside, const SkepExpr *arg, bool distinct,
                             const SkepAstExpr *ast) {
    SkepAggregateCall call = {.function = skep_aggregate_find("count"),
                              .arg = arg,
                              .input_type = arg ? arg->type : NULL,
                              .result_type = skep_type(SKEP_TYPE_BIGINT),
                              .distinct = distinct};
    return skep_binder_add_aggregate(block, inside, call, ast);
}

static const SkepExpr *plus_one(SkepBinder *binder, const SkepExpr *number, SkepPos pos) {
    return skep_binder_apply(binder, "+", EXPR_LIST(number, skep_binder_integer(binder, SKEP_TYPE_BIGINT, 1)),
                             pos);
}

const SkepExpr *skep_binder_hypothetical(SkepBlock *block, SkepWindowKind kind, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    bool is_share = kind == SKEP_WINDOW_PERCENT_RANK || kind == SKEP_WINDOW_CUME_DIST;
    if ((!is_share && kind != SKEP_WINDOW_RANK && kind != SKEP_WINDOW_DENSE_RANK) || ast->window ||
        ast->args.n != ast->within_group.n_keys || ast->args.n > MAX_KEYS) {
        skep_binder_fail(
            binder, SKEP_ERROR_SEMANTIC, ast->pos,
            "WITHIN GROUP takes a ranking function without OVER, with a value for each of at most %d keys",
            MAX_KEYS);
        return no_expr(binder);
    }
    SkepBlock inside = aggregate_block(block);
    bool is_dense = kind == SKEP_WINDOW_DENSE_RANK;
    const SkepExpr *n_before = count(block, &inside, earlier_row(&inside, ast, kind), is_dense, ast);
    if (!is_share)
        return plus_one(binder, n_before, ast->pos);
    const SkepExpr *n_rows = count(block, &inside, NULL, false, ast);
    if (kind == SKEP_WINDOW_PERCENT_RANK)
        return skep_binder_apply(binder, "/", EXPR_LIST(n_before, n_rows), ast->pos);

    return skep_binder_apply(
        binder, "/", EXPR_LIST(plus_one(binder, n_before, ast->pos), plus_one(binder, n_rows, ast->pos)),
        ast->pos);
}
