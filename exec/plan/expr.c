/* Building, comparing and rewriting expressions. */
#include "exec/plan/expr.h"

#include <xxhash.h>

#define INHERITED_FLAGS (SKEP_FN_VOLATILE | SKEP_FN_MAY_FAIL | SKEP_FN_UNBOUNDED)

/* The bytes that tell a node from others of its kind, type and arguments. */
static const void *identity(const SkepExpr *expr, size_t *n_bytes) {
    *n_bytes = 0;
    switch (expr->kind) {
    case SKEP_EXPR_COLUMN:
        *n_bytes = sizeof expr->column;
        return &expr->column;
    case SKEP_EXPR_CALL:
        *n_bytes = strlen(expr->function->name);
        return expr->function->name;
    case SKEP_EXPR_COMPARE:
        *n_bytes = sizeof expr->comparison;
        return &expr->comparison;
    case SKEP_EXPR_CONSTANT:
        if (expr->value.is_null)
            return "";
        if (expr->type->phys == SKEP_PHYS_STRING) {
            *n_bytes = expr->value.length;
            return expr->value.bytes;
        }
        *n_bytes = expr->type->phys == SKEP_PHYS_F64 ? sizeof expr->value.real : sizeof expr->value.integer;
        return &expr->value.integer;
    default:
        return "";
    }
}

static uint32_t call_flags(const SkepExpr *call) {
    bool is_safe = call->function->flags & SKEP_FN_FAILS_ON_PARAMETERS;
    for (uint32_t i = 1; i < call->n_args; i++)
        is_safe &= call->args[i]->kind == SKEP_EXPR_CONSTANT;
    return call->function->flags & INHERITED_FLAGS & ~(is_safe ? SKEP_FN_MAY_FAIL : 0);
}

static const SkepExpr *finish(SkepArena *arena, SkepExpr node) {
    size_t n_bytes;
    const void *bytes = identity(&node, &n_bytes);
    node.hash = XXH32(bytes, n_bytes, node.kind * 32 + node.type->kind);
    node.flags = node.kind == SKEP_EXPR_CALL ? call_flags(&node) : 0;
    for (uint32_t i = 0; i < node.n_args; i++) {
        node.hash = node.hash * 1000003 + node.args[i]->hash;
        node.flags |= node.args[i]->flags;
    }
    node.args = skep_arena_copy(arena, node.args, node.n_args * sizeof(void *));
    return skep_arena_copy(arena, &node, sizeof node);
}

const SkepExpr *skep_expr_column(SkepArena *arena, SkepColumnId column, const SkepType *type) {
    return finish(arena, (SkepExpr){.kind = SKEP_EXPR_COLUMN, .type = type, .column = column});
}

const SkepExpr *skep_expr_constant(SkepArena *arena, const SkepType *type, SkepValue value) {
    if (!value.is_null && type->phys == SKEP_PHYS_STRING)
        value.bytes = skep_arena_strndup(arena, value.bytes, value.length);
    return finish(arena, (SkepExpr){.kind = SKEP_EXPR_CONSTANT, .type = type, .value = value});
}

const SkepExpr *skep_expr_boolean(SkepArena *arena, bool value) {
    return skep_expr_constant(arena, skep_type(SKEP_TYPE_BOOLEAN), (SkepValue){.integer = value});
}

const SkepExpr *skep_expr_null(SkepArena *arena, const SkepType *type) {
    return skep_expr_constant(arena, type, (SkepValue){.is_null = true});
}

const SkepExpr *skep_expr_cast(SkepArena *arena, const SkepExpr *arg, const SkepType *type) {
    return arg->type == type ? arg : skep_expr_new(arena, SKEP_EXPR_CAST, type, 1, &arg);
}

const SkepExpr *skep_expr_call(SkepArena *arena, const SkepFunction *function, const SkepType *type,
                               uint32_t n_args, const SkepExpr *const *args) {
    return finish(
        arena,
        (SkepExpr){
            .kind = SKEP_EXPR_CALL, .type = type, .n_args = n_args, .args = args, .function = function});
}

const SkepExpr *skep_expr_compare(SkepArena *arena, SkepComparison comparison, const SkepExpr *left,
                                  const SkepExpr *right) {
    const SkepExpr *args[] = {left, right};
    return finish(arena, (SkepExpr){.kind = SKEP_EXPR_COMPARE,
                                    .type = skep_type(SKEP_TYPE_BOOLEAN),
                                    .n_args = 2,
                                    .args = args,
                                    .comparison = comparison});
}

const SkepExpr *skep_expr_new(SkepArena *arena, SkepExprKind kind, const SkepType *type, uint32_t n_args,
                              const SkepExpr *const *args) {
    if ((kind == SKEP_EXPR_AND || kind == SKEP_EXPR_OR) && n_args < 2)
        return n_args ? args[0] : skep_expr_boolean(arena, kind == SKEP_EXPR_AND);
    return finish(arena, (SkepExpr){.kind = kind, .type = type, .n_args = n_args, .args = args});
}

const SkepExpr *skep_expr_with_args(SkepArena *arena, const SkepExpr *expr, const SkepExpr *const *args) {
    SkepExpr node = *expr;
    node.args = args;
    return finish(arena, node);
}

guint skep_expr_hash(gconstpointer expr) {
    return ((const SkepExpr *)expr)->hash;
}

gboolean skep_expr_equal(gconstpointer a_pointer, gconstpointer b_pointer) {
    const SkepExpr *a = a_pointer, *b = b_pointer;
    if (a == b)
        return true;
    if (a->hash != b->hash || a->kind != b->kind || a->type != b->type || a->n_args != b->n_args ||
        (a->flags & SKEP_FN_VOLATILE) ||
        (a->kind == SKEP_EXPR_CALL && a->function->user != b->function->user) ||
        (a->kind == SKEP_EXPR_CONSTANT && a->value.is_null != b->value.is_null))
        return false;
    size_t a_size, b_size;
    const void *a_bytes = identity(a, &a_size), *b_bytes = identity(b, &b_size);
    if (a_size != b_size || memcmp(a_bytes, b_bytes, a_size) != 0)
        return false;
    for (uint32_t i = 0; i < a->n_args; i++)
        if (!skep_expr_equal(a->args[i], b->args[i]))
            return false;
    return true;
}

void skep_expr_visit_columns(const SkepExpr *expr, void (*visit)(const SkepExpr *column, void *data),
                             void *data) {
    if (expr->kind == SKEP_EXPR_COLUMN)
        visit(expr, data);
    for (uint32_t i = 0; i < expr->n_args; i++)
        skep_expr_visit_columns(expr->args[i], visit, data);
}

const SkepExpr *skep_expr_substitute(SkepArena *arena, const SkepExpr *expr,
                                     const SkepExpr *(*replace)(const SkepExpr *column, void *data),
                                     void *data) {
    if (expr->kind == SKEP_EXPR_COLUMN) {
        const SkepExpr *replacement = replace(expr, data);
        return replacement ? replacement : expr;
    }
    const SkepExpr **args = NULL;
    for (uint32_t i = 0; i < expr->n_args; i++) {
        const SkepExpr *arg = skep_expr_substitute(arena, expr->args[i], replace, data);
        if (arg == expr->args[i])
            continue;
        if (!args)
            args = skep_arena_copy(arena, expr->args, expr->n_args * sizeof(void *));
        args[i] = arg;
    }
    return args ? skep_expr_with_args(arena, expr, args) : expr;
}
