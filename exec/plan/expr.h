/* Bound scalar expressions. They are immutable, live in the statement's arena, and may be shared. The binder
 * has made every conversion an explicit CAST. */
#pragma once

#include "common/compare.h"
#include "exec/functions/function.h"

/* Names a column anywhere in one query; see SkepQuery. */
typedef uint32_t SkepColumnId;

typedef enum {
    SKEP_EXPR_COLUMN,
    SKEP_EXPR_CONSTANT, /* of a primitive type, or a NULL of any */
    SKEP_EXPR_CAST,
    SKEP_EXPR_CALL,
    SKEP_EXPR_COMPARE, /* two arguments held alike: one type, or decimals of one scale, or integrals, or text
                        */
    SKEP_EXPR_AND,     /* any number of arguments */
    SKEP_EXPR_OR,
    SKEP_EXPR_NOT,
    SKEP_EXPR_IS_NULL,
    SKEP_EXPR_IN,       /* args[0], then CONSTANTs held like it, which may be NULL */
    SKEP_EXPR_CASE,     /* condition, result, ..., else: an odd number, with results held like the whole */
    SKEP_EXPR_COALESCE, /* arguments held like the whole */
} SkepExprKind;

typedef struct SkepExpr {
    SkepExprKind kind;
    const SkepType *type;
    uint32_t n_args;
    const struct SkepExpr *const *args;
    union {
        SkepColumnId column;
        SkepValue value;
        const SkepFunction *function;
        SkepComparison comparison;
    };
    uint32_t hash;  /* equal for equal expressions */
    uint32_t flags; /* the VOLATILE, MAY_FAIL and UNBOUNDED flags of every function in it */
} SkepExpr;

/* Constructors copy `args` and a value's bytes. They do not simplify, but for the two that say so. */
const SkepExpr *skep_expr_column(SkepArena *arena, SkepColumnId column, const SkepType *type);
const SkepExpr *skep_expr_constant(SkepArena *arena, const SkepType *type, SkepValue value);
const SkepExpr *skep_expr_boolean(SkepArena *arena, bool value);
const SkepExpr *skep_expr_null(SkepArena *arena, const SkepType *type);
/* Returns `arg` if it has the type already. */
const SkepExpr *skep_expr_cast(SkepArena *arena, const SkepExpr *arg, const SkepType *type);
const SkepExpr *skep_expr_call(SkepArena *arena, const SkepFunction *function, const SkepType *type,
                               uint32_t n_args, const SkepExpr *const *args);
const SkepExpr *skep_expr_compare(SkepArena *arena, SkepComparison comparison, const SkepExpr *left,
                                  const SkepExpr *right);
/* AND, OR, NOT, IS_NULL, IN, CASE or COALESCE. An AND or OR of one is that one, and of none is its identity.
 */
const SkepExpr *skep_expr_new(SkepArena *arena, SkepExprKind kind, const SkepType *type, uint32_t n_args,
                              const SkepExpr *const *args);
/* The same node over other arguments. */
const SkepExpr *skep_expr_with_args(SkepArena *arena, const SkepExpr *expr, const SkepExpr *const *args);

/* These fit GHashTable. Two volatile expressions are equal only if they are the same node. */
guint skep_expr_hash(gconstpointer expr);
gboolean skep_expr_equal(gconstpointer a, gconstpointer b);

/* Calls `visit` for each COLUMN in it. */
void skep_expr_visit_columns(const SkepExpr *expr, void (*visit)(const SkepExpr *column, void *data),
                             void *data);
/* Replaces each COLUMN by what `replace` returns for it, or keeps it on NULL. Unchanged subtrees are shared.
 */
const SkepExpr *skep_expr_substitute(SkepArena *arena, const SkepExpr *expr,
                                     const SkepExpr *(*replace)(const SkepExpr *column, void *data),
                                     void *data);
