/* The syntax of the statements about transactions, locks and compactions. */
#pragma once

#include "planner/parser/ast.h"

/* Each action's comment lists what it may set, here and in the SkepStatement. */
typedef struct SkepAstTransactions {
    enum {
        SKEP_TRANSACTIONS_COMPACT, /* table, partition, type, waits, pool, properties */
        SKEP_TRANSACTIONS_SHOW,
        SKEP_TRANSACTIONS_SHOW_LOCKS,       /* database, or table and partition */
        SKEP_TRANSACTIONS_SHOW_COMPACTIONS, /* the same, pool, type, status, order, limit; or ids */
        SKEP_TRANSACTIONS_ABORT,            /* ids */
        SKEP_TRANSACTIONS_ABORT_COMPACTIONS,
    } action;
    const char *type, *pool, *status;
    bool waits;
    uint32_t n_ids;
    int64_t *ids;
    uint32_t n_order;
    struct SkepAstSortColumn *order;
    uint64_t limit;
} SkepAstTransactions;
