/* The evaluator's own view of an expression, shared by the files of this folder. */
#pragma once

#include "common/key_table.h"
#include "exec/expr/evaluator.h"

/* A batch being evaluated. CASE, AND and OR make further frames over some of its rows. */
typedef struct {
    SkepBatch *batch;
    uint64_t number;
} SkepFrame;

/* A node's value for every entry of the dictionary that it last met. */
typedef struct {
    uint64_t dictionary_id, n_rows_seen;
    SkepBuilder *values;
    uint64_t values_id;  /* 0 until the values are computed */
    uint64_t run_number; /* that last used them */
} SkepDictionaryMemo;

typedef struct SkepNode {
    const SkepExpr *expr;
    uint32_t number;
    uint32_t n_args; /* for IN, only the value that is looked for */
    struct SkepNode **args;
    const SkepType **arg_types;
    uint32_t input;             /* of a COLUMN */
    const SkepVector *constant; /* of a CONSTANT */
    SkepKeyTable *list;         /* of an IN, or of the tuples of an AND or OR, once it has run */
    bool list_has_null, has_sought_tuples;
    uint32_t n_tuples;       /* the first arguments, which are in `list` */
    void *state;             /* of a CALL's kernel */
    const SkepVector *value; /* in frame number `frame_number` */
    uint64_t frame_number;
    SkepDictionaryMemo memo;
    struct SkepNode *sibling; /* the next in a ring of calls that may run together; NULL if it is alone */
} SkepNode;

struct SkepEvaluator {
    SkepArena *arena;
    SkepBudget budget; /* for lists and memos, which are as bounded as the statement and a dictionary */
    const SkepEnvironment *environment;
    uint64_t seed, n_frames, n_runs;
    uint64_t whole_frame; /* the number of the one that has all of this run's rows */
    uint32_t n_roots, n_nodes;
    SkepNode **roots, **nodes;
};

const SkepVector *skep_node_value(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, GError **error);
/* The rows where a BOOLEAN node is `wanted`, so neither the opposite nor NULL. */
uint64_t *skep_node_test(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, bool wanted,
                         GError **error);

SkepFrame skep_frame_select(SkepEvaluator *evaluator, SkepFrame frame, const SkepSelection *rows);

/* predicate.c: COMPARE and IN over arguments that have been evaluated, and the logical operators. */
const SkepVector *skep_node_compare(SkepEvaluator *evaluator, SkepNode *node, const SkepVector *const *args,
                                    SkepArena *arena, GError **error);
const SkepVector *skep_node_logic(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, GError **error);
/* tuples.c, for an AND or OR. The second gives the rows that equal one of its tuples, and in `valid` those
 * that have no NULL to compare. */
bool skep_node_load_tuples(SkepEvaluator *evaluator, SkepNode *node, SkepArena *arena, GError **error);
const uint64_t *skep_node_find_tuples(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame,
                                      const uint64_t **valid, GError **error);
/* choice.c: CASE and COALESCE. */
const SkepVector *skep_node_choose(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, GError **error);
