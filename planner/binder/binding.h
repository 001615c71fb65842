/* What the parts of the binder share. README.md describes how they fit.
 *
 * The first error sticks. After it the functions return harmless stand-ins at once (a NULL, a relation of one
 * such column), so callers check for failure only where they would rely on a result's shape. */
#pragma once

#include "common/hint.h"
#include "planner/binder/binder.h"
#include "planner/optimizer/rewrite.h"

/* Hive's numbers for errors that only the binder raises. */
enum {
    SKEP_ERROR_NO_ALIAS = 10009,

    SKEP_ERROR_NOT_A_STRUCT = 10042,
    SKEP_ERROR_NO_BUCKET_KEYS = 10060,
    SKEP_ERROR_EXTERNAL_TARGET = 10071,
    SKEP_ERROR_ALIAS_REPEATED = 10074,
    SKEP_ERROR_TABLE_FUNCTION_GROUPED = 10077,
    SKEP_ERROR_MISPLACED_TABLE_FUNCTION = 10081,
    SKEP_ERROR_ALIAS_COUNT = 10083,
    SKEP_ERROR_DYNAMIC_BEFORE_STATIC = 10094,
    SKEP_ERROR_DYNAMIC_DISABLED = 10095,
    SKEP_ERROR_MISPLACED_AGGREGATE = 10128,
    SKEP_ERROR_SET_OUTSIDE_GROUP_BY = 10213,
    SKEP_ERROR_GROUP_POSITION = 10220,
    SKEP_ERROR_ORDER_POSITION = 10221,
    SKEP_ERROR_NO_OVER = 10247,
    SKEP_ERROR_PARTITION_VALUE = 10248,
    SKEP_ERROR_VOID_COLUMN = 10305,
};

typedef struct SkepBlock SkepBlock;
typedef struct SkepCteScope SkepCteScope;

typedef struct {
    SkepBindContext *context;
    SkepArena *arena, *scratch;
    SkepQuery *query;
    const char *database;  /* of tables named without one */
    const SkepTable *view; /* whose text is being bound, or NULL */
    SkepCteScope *ctes;
    struct SkepCommonSource *common; /* in a multi-insert */
    uint32_t depth, n_views, n_macros;
    bool has_distributed; /* a DISTRIBUTE BY has been bound */
    size_t work;
    GHashTable *mentions; /* from a COLUMN expression to the SkepName that asked for it */
    uint32_t n_definitions;
    struct SkepNamedDefinition {
        const char *name; /* "database.name" */
        SkepFunctionDefinition definition;
    } * definitions; /* of the permanent functions that have been looked up */
    GError *error;
} SkepBinder;

typedef struct {
    const char *table, *name; /* `table` may be NULL */
    SkepColumnId id;
    bool *is_read;                         /* in a SkepAccess, or NULL */
    bool is_left_out_of_star, needs_table; /* the second copy of a USING column */
    bool is_virtual;
} SkepNamedColumn;

/* A plan, and names for its columns. A query's relation names exactly the plan's outputs, in order. */
typedef struct {
    SkepPlan *plan;
    uint32_t n_columns;
    SkepNamedColumn *columns;
} SkepRelation;

/* binding.c */

void skep_binder_fail(SkepBinder *binder, int code, SkepPos pos, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* Takes over an error from below. */
void skep_binder_adopt(SkepBinder *binder, GError *error, SkepPos pos);
/* Counts work that can outgrow the statement's text, and fails past a limit. Returns whether to go on. */
bool skep_binder_spend(SkepBinder *binder, size_t amount);
/* Counts an expression that is about to appear once more. */
const SkepExpr *skep_binder_repeat(SkepBinder *binder, const SkepExpr *expr);
/* Notes a SkepShorthand, if the context asks for them. */
void skep_binder_note_shorthand(SkepBinder *binder, SkepPos pos, SkepRelation star);
SkepRelation skep_binder_no_relation(SkepBinder *binder);

static inline const SkepExpr *no_expr(SkepBinder *binder) {
    return skep_expr_null(binder->arena, skep_type(SKEP_TYPE_VOID));
}

static inline const SkepExpr *column_expr(const SkepBinder *binder, SkepColumnId column) {
    return skep_query_column(binder->query, column);
}

static inline void add_expr(SkepBinder *binder, SkepExprList *list, const SkepExpr *expr) {
    skep_arena_append(binder->arena, list->items, list->n, expr);
}

/* Tables whose keys are column ids. */
static inline void *column_key(SkepColumnId column) {
    return GUINT_TO_POINTER(column + 1); /* NOLINT(performance-no-int-to-ptr): as GLib holds integers */
}

static inline GHashTable *column_table_new(void) {
    return g_hash_table_new(NULL, NULL);
}

/* nodes.c: plans, and tables from columns to expressions */

const SkepExpr *skep_binder_substitute(SkepBinder *binder, const SkepExpr *expr, GHashTable *replacements);
void skep_binder_substitute_in_node(SkepBinder *binder, SkepPlan *node, GHashTable *replacements);
/* Whether it reads a column that is a key of `columns`. */
bool skep_binder_reads(const SkepExpr *expr, GHashTable *columns);
GHashTable *skep_binder_output_set(const SkepPlan *plan);
/* The columns that a plan reads and does not define, each once. */
SkepExprList skep_binder_free_columns(SkepBinder *binder, SkepPlan *plan);
SkepExprList skep_binder_outputs(SkepBinder *binder, const SkepPlan *plan);

/* A column that can hold `expr`. */
SkepColumnId skep_binder_column_for(SkepBinder *binder, const SkepExpr *expr);
SkepPlan *skep_binder_values(SkepBinder *binder, uint32_t n_rows, SkepExprList cells);
SkepPlan *skep_binder_project(SkepBinder *binder, SkepPlan *child, SkepExprList exprs);
SkepPlan *skep_binder_filter(SkepBinder *binder, SkepPlan *child, SkepExprList conjuncts);
SkepPlan *skep_binder_limit(SkepBinder *binder, SkepPlan *child, uint64_t offset, uint64_t count);
SkepPlan *skep_binder_distinct(SkepBinder *binder, SkepPlan *child, SkepExprList keys);
SkepPlan *skep_binder_union(SkepBinder *binder, SkepPlanList children);
SkepPlan *skep_binder_join(SkepBinder *binder, SkepJoinKind kind, SkepPlan *left, SkepPlan *right,
                           SkepExprList conjuncts);
void skep_binder_refresh_join(SkepBinder *binder, SkepPlan *join);
/* Adds to `conjuncts` that each of `a` is not distinct from its twin in `b`. */
void skep_binder_pair_up(SkepBinder *binder, SkepExprList *conjuncts, SkepExprList a, SkepExprList b);
SkepPlan *skep_binder_share(SkepBinder *binder, SkepPlan *plan);
SkepPlan *skep_binder_reference(SkepBinder *binder, SkepPlan *shared);
/* Makes a PROJECT, EXPAND or AGGREGATE give `exprs` too, the last as keys. Returns the new columns. */
SkepExprList skep_binder_carry(SkepBinder *binder, SkepPlan *node, SkepExprList exprs);
/* A WINDOW or GENERATE that adds `columns` to its child's. */
SkepPlan *skep_binder_extend(SkepBinder *binder, SkepPlanKind kind, SkepPlan *child, SkepExprList columns);
/* One node with the same children and columns, whose arrays may be changed. */
SkepPlan *skep_binder_copy_node(SkepBinder *binder, const SkepPlan *node);
/* A tree with fresh columns and the same order of outputs. `replacements` (may be NULL) says what becomes of
 * free columns, and learns what became of the others. */
SkepPlan *skep_binder_copy_tree(SkepBinder *binder, const SkepPlan *plan, GHashTable *replacements);

/* scope.c: names */

typedef struct {
    uint32_t n_columns;
    const SkepNamedColumn *columns;
    uint32_t n_searches;
    uint32_t n_buckets, *buckets, *chain; /* a hash index, built once it would pay */
} SkepScope;

/* The number of the next column called `name` after `previous`, or UINT32_MAX; start with UINT32_MAX. */
uint32_t skep_scope_next(SkepBinder *binder, SkepScope *scope, const char *name, uint32_t previous);
const SkepExpr *skep_binder_use_column(SkepBinder *binder, const SkepNamedColumn *column);
/* A NAME or a FIELD. */
const SkepExpr *skep_binder_name(SkepBlock *block, const SkepAstExpr *ast);
/* The end of a message that suggests a column, of `table` if that is given. */
const char *skep_binder_nearest_column(SkepBinder *binder, const SkepScope *scope, const char *table,
                                       const SkepName *name);
void skep_binder_no_such_column(SkepBinder *binder, const SkepScope *scope, const SkepName *name);
/* Whether it is a STAR, or a name in backticks that is a regular expression. */
bool skep_binder_is_star(const SkepBinder *binder, const SkepAstExpr *ast);
/* The columns that such a one stands for, without a plan. */
SkepRelation skep_binder_star(SkepBlock *block, const SkepAstExpr *star);

/* A subquery that has been bound, and is yet to be joined to the rows that it serves. */
typedef struct {
    const SkepAstExpr *ast;
    SkepPlan *plan;
    SkepExprList operands; /* left of IN or ANY */
    SkepJoinKind use;      /* SEMI or ANTI for a whole conjunct; MARK or SINGLE for a value */
    SkepColumnId value;    /* stands for the value until then */
} SkepSubquery;

typedef struct {
    uint32_t n;
    SkepSubquery *items;
} SkepSubqueries;

typedef struct SkepGroups SkepGroups;

/* The window calls of one SELECT. */
typedef struct {
    const SkepAstSelect *select;
    SkepScope earlier_names; /* the select list so far */
    const SkepExpr *const *earlier_items;
    const SkepAstWindow *enclosing; /* of the call whose arguments are being bound */
    uint32_t n_layers;
    struct SkepWindowLayer {
        SkepWindow window;
        SkepExprList columns; /* one per call */
        GHashTable *results;  /* the same, as a set */
    } * layers;
} SkepWindows;

/* Where an expression is bound: one SELECT, or one join's condition. */
struct SkepBlock {
    SkepBinder *binder;
    SkepBlock *outer;
    SkepScope scope;
    uint32_t n_references; /* to its columns, so far */
    SkepSubqueries subqueries;
    SkepGroups *groups;   /* set where an aggregate may be called */
    SkepWindows *windows; /* and where a window function may */
                          /* The select list, while HAVING and ORDER BY may use its names. */
    SkepScope aliases;
    const SkepExpr *const *aliased;
    bool prefers_aliases;
    bool is_join_condition; /* where Hive reads a name that a subquery has twice as the first */
};

static inline SkepBlock new_block(SkepBinder *binder, SkepBlock *outer, const SkepRelation *input) {
    return (SkepBlock){.binder = binder,
                       .outer = outer,
                       .scope = {.n_columns = input->n_columns, .columns = input->columns}};
}

/* expression.c */

const SkepExpr *skep_binder_expr(SkepBlock *block, const SkepAstExpr *ast);
/* The list cannot grow. */
SkepExprList skep_binder_exprs(SkepBlock *block, SkepAstExprs asts);
const SkepExpr *skep_binder_condition(SkepBlock *block, const SkepAstExpr *ast);
/* Gives the value of an expression whose arguments are constants, if that is safe; else the expression. */
const SkepExpr *skep_binder_fold(SkepBinder *binder, const SkepExpr *expr);
/* A cast that Hive makes unasked, and one that the user asks for, which is checked. */
const SkepExpr *skep_binder_convert(SkepBinder *binder, const SkepExpr *expr, const SkepType *type);
const SkepExpr *skep_binder_cast(SkepBinder *binder, const SkepExpr *expr, const SkepType *type, SkepPos pos);
bool skep_binder_check_time_cast(SkepBinder *binder, const SkepType *from, const SkepType *to, int code,
                                 SkepPos pos);
/* AND or OR; NOT or IS_NULL. */
const SkepExpr *skep_binder_logic(SkepBinder *binder, SkepExprKind kind, SkepExprList operands);
const SkepExpr *skep_binder_test(SkepBinder *binder, SkepExprKind kind, const SkepExpr *operand);
/* A CASE or COALESCE, whose results are brought to one type. */
const SkepExpr *skep_binder_choice(SkepBinder *binder, SkepExprKind kind, SkepExprList args, SkepPos pos);

/* For arguments only: the list lasts as long as the enclosing C block, and cannot grow. */
#define EXPR_LIST(...)                                                                                       \
    ((SkepExprList){G_N_ELEMENTS(((const SkepExpr *[]){__VA_ARGS__})), (const SkepExpr *[]){__VA_ARGS__}})

/* literal.c */

const SkepExpr *skep_binder_literal(SkepBinder *binder, const SkepAstExpr *ast);
const SkepExpr *skep_binder_integer(SkepBinder *binder, SkepTypeKind kind, int64_t value);
const SkepExpr *skep_binder_string(SkepBinder *binder, const char *text);
/* Plain digits as the narrowest DECIMAL that holds them, or NULL. */
const SkepExpr *skep_binder_decimal(SkepBinder *binder, const char *text, size_t length);
const SkepExpr *skep_binder_interval(SkepBlock *block, const SkepAstExpr *ast);

/* comparison.c */

/* The form in which equal values are identical: with the entries of any map in the order of their keys. */
const SkepExpr *skep_binder_as_key(SkepBinder *binder, const SkepExpr *expr);
const SkepExpr *skep_binder_compare(SkepBinder *binder, SkepAstComparison op, const SkepExpr *left,
                                    const SkepExpr *right, SkepPos pos);
const SkepExpr *skep_binder_compare_rows(SkepBinder *binder, SkepAstComparison op, SkepExprList left,
                                         SkepExprList right, SkepPos pos);
/* The members of a row, or one expression. */
SkepExprList skep_binder_row(SkepBlock *block, const SkepAstExpr *ast);
const SkepExpr *skep_binder_in_list(SkepBlock *block, const SkepAstExpr *ast);

/* call.c, in_file.c, hive_functions.c */

const SkepExpr *skep_binder_call(SkepBlock *block, const SkepAstExpr *ast);
/* Calls a scalar function of the registry. */
const SkepExpr *skep_binder_apply(SkepBinder *binder, const char *name, SkepExprList args, SkepPos pos);
/* The number, from 0, of the bucket that a hash function gives. */
const SkepExpr *skep_binder_bucket(SkepBinder *binder, const char *hash, SkepExprList keys,
                                   uint32_t n_buckets, SkepPos pos);
bool skep_binder_check_count(SkepBinder *binder, const char *name, uint32_t n_args, uint32_t min,
                             uint32_t max, SkepPos pos);
/* Converts `args` to the types that a function asks for. */
void skep_binder_convert_arguments(SkepBinder *binder, const char *name, SkepExprList args,
                                   const SkepType *const *types, SkepPos pos);
/* Runs a function's `resolve` and converts `args` as it asks. Returns the result's type, or NULL. */
const SkepType *skep_binder_resolve(SkepBinder *binder, const char *name,
                                    bool (*resolve)(SkepSignature *signature, GError **error),
                                    SkepExprList args, SkepPos pos);
/* A call's arguments, with stars expanded. */
SkepExprList skep_binder_arguments(SkepBlock *block, const SkepAstExpr *call);
void skep_binder_no_such_function(SkepBinder *binder, const char *name, SkepPos pos);
const SkepExpr *skep_binder_in_file(SkepBinder *binder, SkepExprList args, SkepPos pos);
bool skep_is_hive_function(const char *name);

/* grouping.c */

/* Binds GROUP BY. `keys` are the statement's, with positions looked up. */
SkepGroups *skep_groups_new(SkepBlock *block, const SkepAstSelect *select, SkepAstExprs keys);
void skep_groups_free(SkepGroups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepGroups, skep_groups_free)
/* Whether there is a GROUP BY or an aggregate. */
bool skep_groups_are_needed(const SkepGroups *groups);
bool skep_groups_have_key(const SkepGroups *groups, const SkepExpr *expr);
/* The key that is written just as `ast` is, or NULL. */
const SkepExpr *skep_groups_written_key(const SkepGroups *groups, const SkepAstExpr *ast);
const SkepExpr *skep_binder_aggregate(SkepBlock *block, const SkepAggregateFunction *function,
                                      const SkepAstExpr *ast);
/* Binds the arguments. A NULL `function` is a user's, here and above. The result has no type after an error.
 */
SkepAggregateCall skep_binder_aggregate_call(SkepBlock *block, const SkepAggregateFunction *function,
                                             const SkepAstExpr *ast);
static inline bool skep_call_is_of_star(const SkepAstExpr *call) {
    return !call->distinct && call->args.n == 1 && call->args.items[0]->kind == SKEP_AST_STAR;
}
/* The number, negated if the call is WITHIN GROUP in descending order. */
const SkepExpr *skep_binder_mirror(SkepBinder *binder, const SkepAstExpr *call, const SkepExpr *number);
/* Where an aggregate's arguments are bound. */
static inline SkepBlock aggregate_block(const SkepBlock *block) {
    return (SkepBlock){.binder = block->binder, .outer = block->outer, .scope = block->scope};
}
/* Has the block compute a call whose argument was bound `inside`, and gives the result's column. */
const SkepExpr *skep_binder_add_aggregate(SkepBlock *block, SkepBlock *inside, SkepAggregateCall call,
                                          const SkepAstExpr *ast);
/* grouping(), or with no arguments GROUPING__ID. */
const SkepExpr *skep_binder_grouping(SkepBlock *block, const SkepAstExpr *ast);
/* Aggregates `input`, and restates the block's waiting subqueries over the result. */
SkepPlan *skep_groups_plan(SkepGroups *groups, SkepPlan *input);
/* Restates an expression over the input as one over the groups. */
const SkepExpr *skep_groups_restate(SkepGroups *groups, const SkepExpr *expr);
/* Replaces the largest parts of `expr` that are keys of `known`. A column that is left over is put in
 * `stray`, if `barred` has it or is NULL. */
const SkepExpr *skep_binder_restate(SkepBinder *binder, const SkepExpr *expr, GHashTable *known,
                                    GHashTable *barred, const SkepExpr **stray);
SkepName skep_binder_mention(const SkepBinder *binder, const SkepExpr *column);

/* What a block's expressions have become, after grouping (if `groups` is set) and the joins of its
 * subqueries. */
typedef struct {
    SkepBinder *binder;
    SkepGroups *groups;
    GHashTable *values;
} SkepLowering;

const SkepExpr *skep_binder_lower(const SkepLowering *lowering, const SkepExpr *expr);

/* window.c */

const SkepExpr *skep_binder_window_call(SkepBlock *block, const SkepAstExpr *ast);
bool skep_windows_are_read(const SkepWindows *windows, const SkepExpr *expr);
SkepPlan *skep_windows_plan(SkepWindows *windows, SkepPlan *plan, const SkepLowering *lowering);
void skep_windows_clear(SkepWindows *windows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepWindows, skep_windows_clear)
/* Adds a column that numbers the rows of each partition. The WINDOW keeps the list, and has no order keys. */
SkepPlan *skep_binder_number_rows(SkepBinder *binder, SkepPlan *plan, SkepExprList partition);

/* generate.c. The relations name only the columns that are made. */

SkepRelation skep_binder_generate(SkepBinder *binder, SkepPlan *input, const SkepAstExpr *call,
                                  SkepExprList args, SkepNames names);
SkepRelation skep_binder_transform(SkepBinder *binder, SkepPlan *input, const SkepAstTransform *ast,
                                   SkepExprList args);

/* hypothetical.c */

const SkepExpr *skep_binder_hypothetical(SkepBlock *block, SkepWindowKind kind, const SkepAstExpr *ast);

/* strict.c */

void skep_binder_check_order(SkepBinder *binder, const SkepAstQuery *query);
void skep_binder_check_comparison(SkepBinder *binder, const SkepType *a, const SkepType *b, SkepPos pos);
void skep_binder_check_products(SkepBinder *binder, const SkepPlan *from, SkepExprList where, SkepPos pos);

/* subquery.c */

const SkepExpr *skep_binder_subquery(SkepBlock *block, const SkepAstExpr *ast);
/* Binds WHERE, HAVING or ON. A conjunct that is a subquery waits in the block, and gives no expression. */
SkepExprList skep_binder_conjuncts(SkepBlock *block, const SkepAstExpr *ast);
/* Joins one subquery to `plan`, and tells `values` what its stand-in now means. */
SkepPlan *skep_binder_join_subquery(SkepBinder *binder, SkepPlan *plan, const SkepSubquery *subquery,
                                    GHashTable *values);
/* Joins all, and keeps the rows that pass the conjuncts. */
SkepPlan *skep_binder_join_subqueries(SkepBinder *binder, SkepPlan *plan, SkepSubqueries subqueries,
                                      SkepExprList conjuncts, GHashTable *values);

/* decorrelate.c */

/* Returns a plan that reads no output of `*outer`, and gives the conjuncts on which its rows belong to a row
 * of
 * `*outer`. It has at least the outputs of `inner`. If `inner` is an AGGREGATE without keys, an outer row
 * whose input is empty finds no row. */
SkepPlan *skep_binder_decorrelate(SkepBinder *binder, SkepPlan **outer, SkepPlan *inner,
                                  SkepExprList *conjuncts, SkepPos pos);
/* The result of one call of an aggregate without keys, even for no rows, given the calls' `columns` as an
 * outer join leaves them. */
const SkepExpr *skep_binder_or_empty(SkepBinder *binder, const SkepAggregate *aggregate, uint32_t call,
                                     const SkepColumnId *columns);

/* from.c */

SkepRelation skep_binder_from(SkepBinder *binder, SkepBlock *outer, const SkepAstSelect *select);
/* Looks a table up, once for the statement. The result lasts until the next call. */
SkepAccess *skep_binder_access(SkepBinder *binder, const SkepTableName *name);
/* Has the FROM of a multi-insert, which its clauses share, computed once. */
void skep_binder_share_source(SkepBinder *binder, const SkepAstSource *source);
void skep_binder_push_ctes(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query);

/* select.c, query.c */

/* A SELECT with its ORDER BY. Its columns' `table` is for labels. */
SkepRelation skep_binder_select(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query);
SkepSortKey skep_binder_sort_key(SkepBinder *binder, const SkepAstSortKey *ast, const SkepExpr *expr);
/* The ORDER BY of any other query. */
SkepRelation skep_binder_order(SkepBinder *binder, SkepRelation input, const SkepAstQuery *query);
/* `row_types` is NULL, or has the types that the rows of a VALUES must take. */
SkepRelation skep_binder_query(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query,
                               const GPtrArray *row_types);
/* Names the outputs of `plan` as `names` does its own. */
SkepRelation skep_binder_relation(SkepBinder *binder, SkepPlan *plan, const SkepNamedColumn *names);

/* user_function.c */

/* The built-in function that a call stands for, if CREATE FUNCTION gave one another name. Any other
 * expression comes back as it is. */
const SkepAstExpr *skep_binder_unalias(SkepBinder *binder, const SkepAstExpr *call);
/* What a call is, if it runs a user's code; else NULL. */
const SkepUserManual *skep_binder_user_code(SkepBinder *binder, const SkepAstExpr *call);
/* Resolves such a call, and converts `args` as it asks. NULL after an error. */
const SkepUserFunction *skep_binder_user_function(SkepBinder *binder, const SkepAstExpr *call,
                                                  SkepExprList args);
