/* OVER, the WINDOW clause, and the lists of keys that they share with queries. */
#include "planner/parser/grammar.h"

SkepAstExprs skep_grammar_keys(SkepParser *parser) {
    SkepAstExprs keys = {0};
    do {
        SkepAstExprs members = skep_grammar_tuple(parser);
        for (uint32_t i = 0; i < members.n; i++)
            skep_arena_append(parser->arena, keys.items, keys.n, members.items[i]);
    } while (take(parser, ","));
    return keys;
}

static void add_sort_keys(SkepParser *parser, SkepAstOrder *order, SkepAstExprs exprs, SkepAstSortKey key) {
    for (uint32_t i = 0; i < exprs.n; i++) {
        key.expr = exprs.items[i];
        skep_arena_append(parser->arena, order->keys, order->n_keys, key);
    }
}

/* Whether parentheses open a list such as (a DESC, b), which is no expression. */
static bool at_directed_keys(const SkepParser *parser) {
    if (!looking_at(parser, "(") || skep_grammar_starts_query(parser, parser->token + 1))
        return false;
    SkepParser ahead = *parser;
    ahead.token++;
    bool ends_operand = false; /* elsewhere, `desc` is a column */
    for (int depth = 1; depth > 0 && ahead.token < ahead.end; ahead.token++) {
        depth += looking_at(&ahead, "(") - looking_at(&ahead, ")");
        if (depth == 1 && ends_operand && looking_at(&ahead, "asc|desc|nulls first|nulls last"))
            return true;
        ends_operand = ahead.token->kind != SKEP_TOKEN_SYMBOL || looking_at(&ahead, ")|]");
    }
    return false;
}

void skep_grammar_sort_keys(SkepParser *parser, SkepAstOrder *order) {
    bool is_enclosed = at_directed_keys(parser) && take(parser, "(");
    do {
        SkepAstExprs exprs = skep_grammar_tuple(parser);
        SkepAstSortKey key = {.descending = !take(parser, "asc") && take(parser, "desc")};
        if (take(parser, "nulls first"))
            key.nulls = SKEP_NULLS_FIRST;
        else if (take(parser, "nulls last"))
            key.nulls = SKEP_NULLS_LAST;
        add_sort_keys(parser, order, exprs, key);
    } while (take(parser, ","));
    if (is_enclosed)
        expect(parser, ")");
}

bool skep_grammar_cluster_by(SkepParser *parser, SkepAstOrder *order) {
    if (!take(parser, "cluster by"))
        return false;
    order->partition = skep_grammar_keys(parser);
    add_sort_keys(parser, order, order->partition, (SkepAstSortKey){.nulls = SKEP_NULLS_FIRST});
    return true;
}

void skep_grammar_partitioning(SkepParser *parser, SkepAstOrder *order) {
    if (skep_grammar_cluster_by(parser, order))
        return;
    if (take(parser, "partition by|distribute by"))
        order->partition = skep_grammar_keys(parser);
    if (take(parser, "order by|sort by"))
        skep_grammar_sort_keys(parser, order);
}

/* `direction` is the only one in which this end may be unbounded. */
static SkepAstFrameBound frame_bound(SkepParser *parser, const char *direction) {
    if (take(parser, "current row"))
        return (SkepAstFrameBound){0};
    if (take(parser, "unbounded")) {
        expect(parser, direction);
        return (SkepAstFrameBound){.is_unbounded = true};
    }
    int64_t distance = (int64_t)skep_grammar_count(parser, INT32_MAX);
    bool precedes = looking_at(parser, "preceding");
    expect(parser, "preceding|following");
    return (SkepAstFrameBound){.offset = precedes ? -distance : distance};
}

static void frame(SkepParser *parser, SkepAstWindow *window) {
    SkepPos pos = parser->token->pos;
    window->is_range = looking_at(parser, "range");
    window->has_frame = take(parser, "rows|range");
    if (!window->has_frame)
        return;
    bool has_end = take(parser, "between");
    window->start = frame_bound(parser, "preceding");
    if (has_end) {
        expect(parser, "and");
        window->end = frame_bound(parser, "following");
    }
    if (!window->start.is_unbounded && !window->end.is_unbounded && window->start.offset > window->end.offset)
        skep_grammar_fail(parser, SKEP_ERROR_SEMANTIC, pos,
                          "Window range invalid, start boundary is greater than end boundary");
}

const SkepAstWindow *skep_grammar_window(SkepParser *parser) {
    SkepAstWindow *window = skep_arena_new0(parser->arena, SkepAstWindow, 1);
    if (!take(parser, "(")) {
        window->base = skep_grammar_name(parser);
        return window;
    }
    if (is_name(parser->token) && !looking_at(parser, "rows|range|distribute by|sort by|cluster by"))
        window->base = skep_grammar_name(parser);
    skep_grammar_partitioning(parser, &window->order);
    frame(parser, window);
    expect(parser, ")");
    return window;
}
