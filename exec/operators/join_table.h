/* A join's build side: its rows as columns, and an index from keys to rows. Read-only once built. */
#pragma once

#include "exec/operators/spool.h"

#define SKEP_NO_ROW UINT32_MAX
#define SKEP_JOIN_TABLE_ROWS ((uint64_t)1 << 30) /* at most */

typedef struct {
    uint32_t n_columns, n_keys;
    const SkepType *const *types;
    const uint32_t *key_columns;
    const SkepJoinKey *keys;
    bool merges; /* both sides come in long runs that are sorted by the keys, for which NULLs do not match */
} SkepJoinSchema;

typedef struct SkepJoinIndex SkepJoinIndex;

typedef struct {
    uint32_t n_rows;
    const SkepVector **columns;
    uint64_t *dictionary_ids; /* for handing out a column's strings by row number */
    const uint32_t *next;     /* the next row that a lookup also finds, or SKEP_NO_ROW */
    bool is_unique;           /* so `next` need not be followed */
    bool is_exact;            /* otherwise a lookup goes by hash, and the keys must still be compared */
    SkepJoinIndex *index;
} SkepJoinTable;

/* What the index may take for each row. */
#define SKEP_JOIN_INDEX_ROW_BYTES 48

/* Builds it from a partition, on all threads. */
SkepJoinTable *skep_join_table_new(SkepExecution *execution, const SkepPlan *node,
                                   const SkepJoinSchema *schema, const SkepSpool *rows, uint32_t partition,
                                   GError **error);
void skep_join_table_free(SkepJoinTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepJoinTable, skep_join_table_free)

/* The first row that each key finds, or SKEP_NO_ROW. */
uint32_t *skep_join_table_find(const SkepJoinTable *table, const SkepVector *const *keys, uint32_t n_rows,
                               SkepArena *arena);
