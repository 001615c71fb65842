/* Window functions. Like an aggregate, a call leaves a stand-in column behind. The calls that partition and
 * order alike then share a WINDOW node. */
#include "planner/binder/binding.h"

/* A window with what it takes from its base filled in, or one without keys after an error. */
static SkepAstWindow complete(SkepBinder *binder, const SkepAstSelect *select, const SkepAstWindow *written) {
    SkepAstWindow window = *written;
    for (uint32_t n_steps = 0; window.base.text; n_steps++) {
        const SkepAstWindow *base = NULL;
        for (uint32_t i = 0; i < select->n_windows; i++)
            if (strcmp(select->windows[i].name.text, window.base.text) == 0)
                base = select->windows[i].window;
        if (!base || n_steps > select->n_windows) {
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, window.base.pos,
                             base ? "Cycle in Window references %s" : "Window Spec %s is not defined",
                             window.base.spelling);
            return (SkepAstWindow){0};
        }
        SkepAstOrder order = window.order.partition.n || window.order.n_keys ? window.order : base->order;
        order.partition = order.partition.n ? order.partition : base->order.partition;
        window = window.has_frame ? window : *base;
        window.base = base->base;
        window.order = order;
    }
    return window;
}

static SkepWindowFrame frame_of(SkepBinder *binder, const SkepAstWindow *ast, const SkepWindow *window,
                                SkepPos pos) {
    if (!ast->has_frame)
        return (SkepWindowFrame){.is_range = ast->order.n_keys > 0,
                                 .start.is_unbounded = true,
                                 .end.is_unbounded = ast->order.n_keys == 0};
    SkepWindowFrame frame = {ast->is_range,
                             {ast->start.is_unbounded, ast->start.offset},
                             {ast->end.is_unbounded, ast->end.offset}};
    if (!frame.is_range || (frame.start.offset == 0 && frame.end.offset == 0))
        return frame;
    const SkepType *type = window->n_order_keys == 1 ? window->order_keys[0].expr->type : NULL;
    if (!type)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos,
                         "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
    else if (type->kind == SKEP_TYPE_BINARY || type->kind > SKEP_TYPE_TIMESTAMP_LOCAL)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos,
                         "RANGE cannot have an offset over a key of type %s", type->name);
    return frame;
}

static bool are_equal(uint32_t n_exprs, const SkepExpr *const *a, const SkepExpr *const *b) {
    for (uint32_t i = 0; i < n_exprs; i++)
        if (!skep_expr_equal(a[i], b[i]))
            return false;
    return true;
}

static bool sort_alike(const SkepWindow *a, const SkepWindow *b) {
    if (a->n_partition_keys != b->n_partition_keys || a->n_order_keys != b->n_order_keys)
        return false;
    for (uint32_t i = 0; i < a->n_order_keys; i++) {
        const SkepSortKey *x = &a->order_keys[i], *y = &b->order_keys[i];
        if (x->descending != y->descending || x->nulls_first != y->nulls_first ||
            !skep_expr_equal(x->expr, y->expr))
            return false;
    }
    return are_equal(a->n_partition_keys, a->partition_keys, b->partition_keys);
}

static bool are_same_bound(SkepFrameBound a, SkepFrameBound b) {
    return a.is_unbounded == b.is_unbounded && a.offset == b.offset;
}

static bool are_same_call(const SkepWindowCall *a, const SkepWindowCall *b) {
    return a->function == b->function && a->aggregate == b->aggregate && a->distinct == b->distinct &&
           a->ignores_nulls == b->ignores_nulls && a->frame.is_range == b->frame.is_range &&
           are_same_bound(a->frame.start, b->frame.start) && are_same_bound(a->frame.end, b->frame.end) &&
           a->n_args == b->n_args && are_equal(a->n_args, a->args, b->args);
}

static bool reads_layer(const SkepWindow *keys, const SkepWindowCall *call,
                        const struct SkepWindowLayer *layer) {
    bool reads = false;
    for (uint32_t i = 0; i < keys->n_partition_keys; i++)
        reads |= skep_binder_reads(keys->partition_keys[i], layer->results);
    for (uint32_t i = 0; i < keys->n_order_keys; i++)
        reads |= skep_binder_reads(keys->order_keys[i].expr, layer->results);
    for (uint32_t i = 0; i < call->n_args; i++)
        reads |= skep_binder_reads(call->args[i], layer->results);
    return reads;
}

/* A call that reads others' results goes in a layer above theirs. */
static const SkepExpr *add_call(SkepBinder *binder, SkepWindows *windows, SkepWindow keys,
                                SkepWindowCall call, const SkepType *type, const char *name) {
    uint32_t first = windows->n_layers;
    while (first > 0 && !reads_layer(&keys, &call, &windows->layers[first - 1]))
        first--;
    while (first < windows->n_layers && !sort_alike(&windows->layers[first].window, &keys))
        first++;
    if (first == windows->n_layers)
        skep_arena_append(binder->arena, windows->layers, windows->n_layers,
                          ((struct SkepWindowLayer){.window = keys, .results = column_table_new()}));
    struct SkepWindowLayer *layer = &windows->layers[first];
    skep_binder_spend(binder, windows->n_layers + layer->window.n_calls / 8);
    for (uint32_t i = 0; i < layer->window.n_calls; i++)
        if (are_same_call(&layer->window.calls[i], &call))
            return layer->columns.items[i];
    const char *column_name =
        skep_arena_printf(binder->arena, "%s_window_%u", name, binder->query->n_columns);
    const SkepExpr *column = column_expr(binder, skep_query_add_column(binder->query, column_name, type));
    skep_arena_append(binder->arena, layer->window.calls, layer->window.n_calls, call);
    add_expr(binder, &layer->columns, column);
    g_hash_table_add(layer->results, column_key(column->column));
    return column;
}

static SkepWindow bind_keys(SkepBlock *block, const SkepAstOrder *order) {
    SkepBinder *binder = block->binder;
    SkepWindows *windows = g_steal_pointer(&block->windows);
    /* In Hive, HAVING makes the select list's names known to windows too. */
    SkepBlock saved = *block;
    block->aliases = windows->earlier_names;
    block->aliased = windows->select->having ? windows->earlier_items : NULL;
    block->prefers_aliases = false;
    SkepExprList partition = skep_binder_exprs(block, order->partition);
    SkepWindow window = {.n_partition_keys = partition.n, .partition_keys = partition.items};
    for (uint32_t i = 0; i < order->n_keys; i++)
        skep_arena_append(
            binder->arena, window.order_keys, window.n_order_keys,
            skep_binder_sort_key(binder, &order->keys[i], skep_binder_expr(block, order->keys[i].expr)));
    block->windows = windows;
    block->aliases = saved.aliases;
    block->aliased = saved.aliased;
    block->prefers_aliases = saved.prefers_aliases;
    return window;
}

static const SkepType *bind_function(SkepBlock *block, const SkepAstExpr *ast, const SkepAstWindow *window,
                                     SkepWindowCall *call) {
    SkepBinder *binder = block->binder;
    const SkepWindowFunction *function = call->function;
    bool is_whole = window->start.is_unbounded && window->end.is_unbounded;
    if (ast->distinct || (ast->window && window->has_frame && !function->takes_frame && !is_whole))
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos, "The function %s takes no %s", function->name,
                         ast->distinct ? "DISTINCT" : "window frame");
    if (ast->ignores_nulls && !function->takes_frame)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "The function %s does not support IGNORE NULLS", function->name);
    SkepExprList args = skep_binder_exprs(block, ast->args);
    call->n_args = args.n;
    call->args = args.items;
    if (!skep_binder_check_count(binder, function->name, args.n, function->min_args, function->max_args,
                                 ast->pos))
        return NULL;
    return skep_binder_resolve(binder, function->name, function->resolve, args, ast->pos);
}

static const SkepType *bind_aggregate(SkepBlock *block, const SkepAstExpr *ast, SkepWindowCall *call) {
    SkepAggregateCall bound = skep_binder_aggregate_call(block, call->aggregate, ast);
    call->aggregate = bound.function;
    call->distinct = bound.distinct;
    if (bound.arg)
        skep_arena_append(block->binder->arena, call->args, call->n_args, bound.arg);
    return bound.result_type;
}

const SkepExpr *skep_binder_window_call(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    SkepWindows *windows = block->windows;
    const char *name = ast->name.text;
    const SkepUserManual *user = skep_binder_user_code(binder, ast);
    SkepWindowCall call = {.function = user ? NULL : skep_window_function_find(name),
                           .aggregate = user ? NULL : skep_aggregate_find(name),
                           .ignores_nulls = ast->ignores_nulls};
    /* As in sum(x - lag(x)) OVER w, LAG and LEAD may borrow the window of the call that they are in. */
    bool borrows = windows && call.function &&
                   (call.function->kind == SKEP_WINDOW_LAG || call.function->kind == SKEP_WINDOW_LEAD);
    const SkepAstWindow *written = ast->window ? ast->window : borrows ? windows->enclosing : NULL;
    bool fits = call.function || call.aggregate || (user && user->shape == SKEP_USER_AGGREGATE);
    if (!fits && !user && !skep_function_find(name))
        skep_binder_no_such_function(binder, name, ast->pos);
    else if (!fits)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "%s is neither an aggregate nor a window function", name);
    else if (!written)
        skep_binder_fail(binder, SKEP_ERROR_NO_OVER, ast->pos, "Missing over clause for function : %s", name);
    else if (!windows)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "A window function may be only in the select list, QUALIFY or ORDER BY");
    if (binder->error || !written || !windows)
        return no_expr(binder);

    const SkepExpr *const *aliased = g_steal_pointer(&block->aliased);
    const SkepAstWindow *enclosing = windows->enclosing;
    windows->enclosing = written;
    SkepAstWindow window = complete(binder, windows->select, written);
    SkepWindow keys = bind_keys(block, &window.order);
    call.frame = frame_of(binder, &window, &keys, ast->pos);
    const SkepType *type =
        call.function ? bind_function(block, ast, &window, &call) : bind_aggregate(block, ast, &call);
    windows->enclosing = enclosing;
    block->aliased = aliased;
    return type && !binder->error ? add_call(binder, windows, keys, call, type, name) : no_expr(binder);
}

bool skep_windows_are_read(const SkepWindows *windows, const SkepExpr *expr) {
    for (uint32_t i = 0; i < windows->n_layers; i++)
        if (skep_binder_reads(expr, windows->layers[i].results))
            return true;
    return false;
}

static void lower_all(const SkepLowering *lowering, uint32_t n_exprs, const SkepExpr **exprs) {
    for (uint32_t i = 0; i < n_exprs; i++)
        exprs[i] = skep_binder_lower(lowering, exprs[i]);
}

SkepPlan *skep_windows_plan(SkepWindows *windows, SkepPlan *plan, const SkepLowering *lowering) {
    SkepBinder *binder = lowering->binder;
    for (uint32_t i = 0; i < windows->n_layers && !binder->error; i++) {
        const struct SkepWindowLayer *layer = &windows->layers[i];
        plan = skep_binder_extend(binder, SKEP_PLAN_WINDOW, plan, layer->columns);
        SkepWindow *window = &plan->window;
        *window = layer->window;
        lower_all(lowering, window->n_partition_keys, window->partition_keys);
        for (uint32_t k = 0; k < window->n_order_keys; k++)
            lower_all(lowering, 1, &window->order_keys[k].expr);
        for (uint32_t k = 0; k < window->n_calls; k++)
            lower_all(lowering, window->calls[k].n_args, window->calls[k].args);
    }
    return plan;
}

void skep_windows_clear(SkepWindows *windows) {
    for (uint32_t i = 0; i < windows->n_layers; i++)
        g_hash_table_unref(windows->layers[i].results);
}

SkepPlan *skep_binder_number_rows(SkepBinder *binder, SkepPlan *plan, SkepExprList partition) {
    const SkepExpr *number =
        column_expr(binder, skep_query_add_column(binder->query, "_row_number", skep_type(SKEP_TYPE_INT)));
    SkepWindowCall call = {.function = skep_window_function_find("row_number"),
                           .frame = {.start.is_unbounded = true, .end.is_unbounded = true}};
    plan = skep_binder_extend(binder, SKEP_PLAN_WINDOW, plan, EXPR_LIST(number));
    plan->window = (SkepWindow){.n_partition_keys = partition.n, .partition_keys = partition.items};
    skep_arena_append(binder->arena, plan->window.calls, plan->window.n_calls, call);
    return plan;
}
