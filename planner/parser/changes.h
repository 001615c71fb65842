/* The syntax tree of UPDATE, DELETE and MERGE. The first two are like a MERGE with one clause and no source.
 */
#pragma once

#include "planner/parser/ast.h"

typedef enum { SKEP_CHANGE_UPDATE, SKEP_CHANGE_DELETE, SKEP_CHANGE_INSERT } SkepAstChangeKind;

typedef struct {
    SkepAstChangeKind kind;
    SkepPos pos;
    const SkepAstExpr *condition; /* after WHEN [NOT] MATCHED AND */
    SkepNames columns;            /* an INSERT may name none */
    SkepAstExprs values;
} SkepAstChange;

typedef struct SkepAstChanges {
    const SkepAstSource *target, *source;
    const SkepAstExpr *on, *where;
    uint32_t n_clauses;
    SkepAstChange *clauses; /* at most one of each kind, and an INSERT last */
} SkepAstChanges;

/* NULL if there is none of that kind. */
const SkepAstChange *skep_ast_change(const SkepAstChanges *changes, SkepAstChangeKind kind);
