/* The text of EXPLAIN. Each function appends whole lines, and the caller makes a row of each. */
#pragma once

#include "exec/operators/task.h"

/* An optimized query, stage by stage. With a profile (by node id) it adds what each operator really did. */
void skep_explain(GString *out, const SkepQuery *query, const SkepNodeProfile *profile);

/* EXPLAIN DEPENDENCY: one line of JSON, with the tables and partitions that an optimized query reads. */
void skep_explain_dependency(GString *out, const SkepQuery *query);

/* What EXPLAIN says of one operator. */
typedef struct {
    uint32_t id;
    const char *name;
    const char *edge;    /* set for a border between stages */
    const char *details; /* lines */
    uint32_t n_inputs;
    uint32_t *inputs; /* their ids */
    double estimated_rows;
    bool may_be_fused;
    int64_t n_rows; /* -1 if it was fused with another operator, which has them */
    uint64_t nanos, spilled_bytes, n_skipped_rows;
} SkepOperatorOutline;

/* A plan's operators, in one block of memory that outlives the plan. It is freed with g_free(). */
typedef struct {
    size_t n_bytes;
    bool is_cut; /* there were too many, so some inputs are not among them */
    bool has_counts;
    uint32_t n_operators;
    SkepOperatorOutline operators[]; /* the root first */
} SkepOutline;

SkepOutline *skep_outline_new(const SkepQuery *query, bool with_details);
void skep_outline_add_counts(SkepOutline *outline, const SkepNodeProfile *profile);
