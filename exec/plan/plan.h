/* Query plans. One node type serves from the binder to the worker: the binder builds a logical tree, passes
 * rewrite it in place, and the last ones fill in the physical fields and add exchanges. All of it lives in
 * one arena.
 *
 * Columns have ids that are unique in the query and do not change when nodes move. A node's `outputs` lists
 * the columns of its batches, in order and without repeats; its expressions use its children's outputs. Plans
 * are trees, except that several REFERENCE nodes may have the same SHARED child. */
#pragma once

#include "exec/functions/aggregate.h"
#include "exec/functions/table_function.h"
#include "exec/functions/window.h"
#include "exec/plan/expr.h"
#include "exec/plan/file_sink.h"
#include "storage/formats/format.h"
#include "storage/formats/orc/events.h"

typedef struct SkepPlan SkepPlan;
struct SkepTable;
struct SkepListing;

typedef enum {
    SKEP_PLAN_SCAN,
    SKEP_PLAN_VALUES,
    SKEP_PLAN_FILTER,    /* outputs: its child's */
    SKEP_PLAN_PROJECT,   /* outputs[i] is exprs[i]; a column passed through may keep its id */
    SKEP_PLAN_EXPAND,    /* several projections of each row, for grouping sets and several DISTINCTs */
    SKEP_PLAN_JOIN,      /* outputs: any of its children's that the kind keeps, and the mark, in any order */
    SKEP_PLAN_AGGREGATE, /* outputs: the keys, then the aggregates; a key that is a column may keep its id */
    SKEP_PLAN_SORT,      /* outputs: its child's */
    SKEP_PLAN_LIMIT,     /* outputs: its child's */
    SKEP_PLAN_UNION,     /* ALL. outputs[i] is each child's outputs[i], which is held alike */
    SKEP_PLAN_SHARED,    /* computed once for all its references. outputs: its child's */
    SKEP_PLAN_REFERENCE, /* outputs[i], a fresh id, is column reference.columns[i] of its SHARED child */
    SKEP_PLAN_EXCHANGE,  /* the border between two stages. outputs: its child's */
    SKEP_PLAN_FILE_SINK, /* the root of a write; see SkepFileSink */
    SKEP_PLAN_WINDOW,    /* outputs: its child's, then one per call */
    SKEP_PLAN_GENERATE,  /* outputs: its child's, then one per field of the function's result */
    SKEP_PLAN_TRANSFORM, /* outputs: what the script prints */
} SkepPlanKind;

/* A place where a join's filter is tested: rows whose `key` cannot be among the build side's are dropped. */
typedef struct {
    uint32_t filter; /* below SkepQuery.n_join_filters */
    const SkepExpr *key;
} SkepFilterProbe;

/* Rows pass if every conjunct is true and every probe may match. Unless one is volatile or may fail, the
 * executor reorders them by their measured cost and selectivity. Probes are hints, and may be skipped. */
typedef struct {
    uint32_t n_conjuncts;
    const SkepExpr **conjuncts;
    uint32_t n_probes;
    SkepFilterProbe *probes;
} SkepCondition;

/* The files of one partition, or of a table that has none. */
typedef struct {
    const char *name; /* "k1=v1/k2=v2", or "" */
    const SkepLayout *layout;
    const SkepValue *keys; /* one per partition key */
    uint32_t n_files;
    const SkepFileStatus *files;
    const struct SkepAcidView
        *acid;             /* if set, only it says which of the files' rows count: storage/table/acid.h */
    uint64_t spared_bytes; /* of its files, that an index lets the scan pass over; not sent to workers */
} SkepScanPartition;

/* Virtual columns, in SkepScan.fields. */
#define SKEP_FIELD_FILE_NAME (UINT32_MAX - 1) /* INPUT__FILE__NAME */
#define SKEP_FIELD_PARTITION_NAME (UINT32_MAX - 2)
#define SKEP_FIELD_IS_DELETED (UINT32_MAX - 3) /* ROW__IS__DELETED */
#define SKEP_FIELD_ROW_ID (UINT32_MAX - 4)     /* ROW__ID. It and the next two are NULL without row ids */
#define SKEP_FIELD_BUCKET (UINT32_MAX - 5)     /* the one in ROW__ID, unpacked */
#define SKEP_FIELD_EVENT (SKEP_FIELD_BUCKET - SKEP_N_EVENT_NUMBERS) /* plus a SkepEventNumber */
#define SKEP_FIELD_BLOCK_OFFSET (SKEP_FIELD_EVENT - 1) /* BLOCK__OFFSET__INSIDE__FILE, and the lowest */

typedef struct {
    const struct SkepTable *table; /* only in the server */
    const char *name;              /* "database.table" */
    const char *alias;
    uint32_t n_fields; /* of the table, without partition keys */
    uint32_t *fields; /* where each output comes from: a field, or n_fields + the number of a partition key */
    SkepCondition condition; /* over its outputs */
    uint32_t n_partitions;   /* those that survive pruning; filled in by the optimizer */
    SkepScanPartition *partitions;
    const SkepLayout **declared; /* their layouts without the session's settings; only in the server */
    /* TABLESAMPLE by size, or 0: only the first files are read, until they hold so much. Only in the server.
     */
    double sampled_percent;
    uint64_t sampled_bytes;
    /* If not 0, the scans with this number have the same files, and lie in different branches of one UNION.
     * Those that run in one task read the files together. */
    uint32_t convoy;
    bool is_fetched;    /* only its first rows are wanted, so one task reads them. Only in the server */
    uint32_t n_buckets; /* if not 0, that of the join above it, which has it read one bucket at a time */
    /* These three are only in the server. */
    const struct SkepListing
        *listed;            /* if set, it chooses among these files, and not among all its table's */
    const char *index_name; /* of the index that has chosen what it reads, or NULL */
    bool stands_in;         /* it reads a materialized view in place of the query's own tables */
} SkepScan;

/* For EXPLAIN. */
const char *skep_virtual_field_name(uint32_t field);

static inline bool skep_scan_is_key(const SkepScan *scan, uint32_t output) {
    return scan->fields[output] >= scan->n_fields && scan->fields[output] < SKEP_FIELD_BLOCK_OFFSET;
}

/* children[0], the left, is streamed past a table built from children[1], the right. */
typedef enum {
    SKEP_JOIN_INNER,
    SKEP_JOIN_LEFT,
    SKEP_JOIN_RIGHT,
    SKEP_JOIN_FULL,
    SKEP_JOIN_SEMI, /* left rows that have a match */
    SKEP_JOIN_ANTI, /* left rows that have none */
    SKEP_JOIN_RIGHT_SEMI,
    SKEP_JOIN_RIGHT_ANTI,
    SKEP_JOIN_MARK,   /* every left row, with a BOOLEAN that says whether it has a match */
    SKEP_JOIN_SINGLE, /* LEFT, but a second match is an error: a scalar subquery */
} SkepJoinKind;

typedef struct {
    const SkepExpr *left, *right; /* held alike, as for a comparison */
    bool nulls_match;             /* <=> */
} SkepJoinKey;

/* Asks a join to publish a filter over one key of its right side, before anything below its left side runs.
 */
typedef struct {
    uint32_t filter;
    uint32_t key;
} SkepFilterSource;

typedef enum {
    SKEP_JOIN_UNDECIDED,
    SKEP_JOIN_MAP,
    SKEP_JOIN_SHUFFLE,
    /* Both sides are scans of files that are bucketed by the keys, so it runs a bucket at a time, with no
     * exchange. File bucket b is in the join's bucket b % n_buckets. */
    SKEP_JOIN_BUCKET_MAP,
    SKEP_JOIN_BUCKET_MERGE, /* the same, where the files are also sorted by the keys */
} SkepJoinStrategy;

/* Two rows match if all keys are equal and all conjuncts are true. With no keys, every pair is tested. */
typedef struct {
    SkepJoinKind kind;
    uint32_t n_keys;
    SkepJoinKey *keys;
    uint32_t n_conjuncts;
    const SkepExpr **conjuncts; /* over both sides; the binder puts the whole condition here */
    SkepColumnId mark;
    /* For MARK and ANTI with one key and no conjuncts: follow the NULL rules of IN and NOT IN. Each task
     * needs the whole right side. */
    bool null_aware;
    SkepJoinStrategy strategy;
    uint32_t n_buckets; /* 0 unless it goes by bucket */
    uint32_t n_filters;
    SkepFilterSource *filters;
} SkepJoin;

typedef struct {
    const SkepAggregateFunction *function;
    const SkepExpr *arg; /* NULL for count(*); in a FINAL node, the column of exported states */
    const SkepType *input_type, *result_type; /* of the call as written, in every phase */
    bool distinct;                            /* rewritten away by the optimizer */
} SkepAggregateCall;

typedef enum {
    SKEP_PHASE_COMPLETE,
    SKEP_PHASE_PARTIAL, /* gives exported states, perhaps several rows for a group */
    SKEP_PHASE_FINAL,   /* merges them. Its keys and calls are the PARTIAL's outputs, in order */
} SkepAggregatePhase;

typedef struct {
    int64_t marker;
    bool *has_key; /* by key; the others are NULL in all its rows, but for the marker */
} SkepGroupingSet;

/* If there are any, all rows of a batch belong to one of them, whose marker is their value of one key. */
typedef struct {
    uint32_t n_sets, key;
    SkepGroupingSet *sets;
} SkepGroupingSets;

/* With no keys it gives exactly one row. */
typedef struct {
    SkepAggregatePhase phase;
    uint32_t n_keys;
    const SkepExpr **keys;
    uint32_t n_calls;
    SkepAggregateCall *calls;
    SkepGroupingSets sets;
} SkepAggregate;

typedef struct {
    const SkepExpr *expr;
    bool descending, nulls_first;
} SkepSortKey;

#define SKEP_NO_LIMIT UINT64_MAX

/* The order holds through FILTER, PROJECT and LIMIT nodes above it. */
typedef struct {
    uint32_t n_keys;
    SkepSortKey *keys;
    uint64_t limit; /* gives only this many rows, or SKEP_NO_LIMIT */
} SkepSort;

/* One end of a window frame, `offset` from the current row: negative is PRECEDING and 0 is CURRENT ROW. */
typedef struct {
    bool is_unbounded;
    int64_t offset;
} SkepFrameBound;

/* A RANGE frame takes in whole groups of peers. If it has an offset there is one order key, and the offset is
 * in whole units of a number, days of a DATE, or seconds of a TIMESTAMP. */
typedef struct {
    bool is_range;
    SkepFrameBound start, end;
} SkepWindowFrame;

typedef struct {
    const SkepWindowFunction *function;     /* or else: */
    const SkepAggregateFunction *aggregate; /* with at most one argument; not avg, once optimized */
    uint32_t n_args;
    const SkepExpr **args;
    bool distinct, ignores_nulls;
    SkepWindowFrame frame; /* always filled in */
} SkepWindowCall;

/* It sorts for itself. Each task needs whole partitions. */
typedef struct {
    uint32_t n_partition_keys;
    const SkepExpr **partition_keys;
    uint32_t n_order_keys;
    SkepSortKey *order_keys;
    uint32_t n_calls;
    SkepWindowCall *calls;
} SkepWindow;

/* LATERAL VIEW: each row beside every row that the function makes from it. */
typedef struct {
    const SkepTableFunction *function;
    const SkepType *result_type;
    uint32_t n_args;
    const SkepExpr **args;
    bool is_outer; /* a row that makes none is kept, beside NULLs */
} SkepGenerate;

/* Writes its child's rows to a shell command as text, and reads rows back. Sorted rows go to one process, in
 * order. */
typedef struct {
    const char *command;
    bool takes_all_rows; /* one process sees them all, in order; otherwise each thread starts one */
    const SkepLayout *input, *output; /* of the text format, with a field per column */
    uint32_t n_resources;             /* the session's added files, which appear in the command's folder */
    const char **resources;
    uint32_t n_variables; /* for its environment; set just before the plan runs, like the resources */
    SkepProperty *variables;
} SkepTransform;

typedef enum {
    SKEP_EXCHANGE_GATHER,    /* to one task */
    SKEP_EXCHANGE_BROADCAST, /* all rows to every task */
    SKEP_EXCHANGE_HASH,      /* equal keys to the same task */
} SkepExchangeKind;

/* The subtree below an EXCHANGE or SHARED node is a stage. Fused into one worker, an exchange costs nothing:
 * threads share their tables instead. Apart, a stage's tasks write files that the next stage's tasks read;
 * the tasks that refer to a SHARED stage each read a share of its rows. */
typedef struct {
    SkepExchangeKind kind;
    uint32_t n_keys;
    const SkepExpr **keys;
} SkepExchange;

struct SkepPlan {
    SkepPlanKind kind;
    uint32_t id; /* unique in the query */
    uint32_t n_children;
    SkepPlan **children;
    uint32_t n_outputs;
    SkepColumnId *outputs;
    double estimated_rows;
    bool prefers_build; /* named in a MAPJOIN hint */
    union {
        SkepScan scan;
        struct {
            uint32_t n_rows;
            const SkepExpr **cells; /* row by row, using no columns */
        } values;
        SkepCondition filter;
        struct {
            const SkepExpr **exprs;
        } project;
        struct {
            uint32_t n_projections;
            const SkepExpr **exprs; /* projection by projection */
        } expand;
        SkepJoin join;
        SkepAggregate aggregate;
        SkepSort sort;
        struct {
            uint64_t offset, count;
        } limit;
        struct {
            SkepColumnId *columns;
        } reference;
        SkepExchange exchange;
        SkepFileSink sink;
        SkepWindow window;
        SkepGenerate generate;
        SkepTransform transform;
    };
};

typedef struct {
    SkepArena *arena;
    SkepPlan *root;
    uint32_t n_columns;
    SkepField *columns; /* by id; names are for EXPLAIN */
    uint32_t n_nodes;   /* ids are below this */
    uint32_t n_join_filters;
    uint32_t n_user_functions; /* that it calls, each once */
    struct SkepUserFunction **user_functions;
} SkepQuery;

SkepQuery *skep_query_new(SkepArena *arena);
SkepColumnId skep_query_add_column(SkepQuery *query, const char *name, const SkepType *type);
void skep_query_add_user_function(SkepQuery *query, struct SkepUserFunction *function);
/* An expression that reads the column. */
const SkepExpr *skep_query_column(const SkepQuery *query, SkepColumnId column);

/* A zeroed node with an id and a copy of `children`. Kinds whose outputs are their child's get a copy of
 * those. */
SkepPlan *skep_plan_new(SkepQuery *query, SkepPlanKind kind, uint32_t n_children, SkepPlan *const *children);
/* Whether it is of a kind whose outputs are its child's. */
bool skep_plan_passes_columns(const SkepPlan *node);
/* Whether something in the subtree keeps a number of rows that grows with its input. */
bool skep_plan_holds_rows(const SkepPlan *node);
/* Copies `outputs`. */
void skep_plan_set_outputs(SkepQuery *query, SkepPlan *plan, uint32_t n_outputs, const SkepColumnId *outputs);

static inline const SkepType *skep_plan_output_type(const SkepQuery *query, const SkepPlan *plan,
                                                    uint32_t i) {
    return query->columns[plan->outputs[i]].type;
}
