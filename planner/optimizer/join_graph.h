/* A tree of joins taken apart, so that it can be put together in another order.
 *
 * Inner joins dissolve into relations, classes of equal keys, and other predicates. The right side of any
 * other join is a dependent relation: it may be joined, alone and by its own join, to any set that has the
 * relations its condition needs. That is legal because such a join treats each left row by itself. */
#pragma once

#include "planner/optimizer/estimate.h"

#define SKEP_MAX_RELATIONS 64
#define SKEP_MAX_KEY_CLASSES 64

typedef uint64_t SkepRelationSet;

typedef struct {
    SkepPlan *plan;
    SkepPlan *join; /* of a dependent relation; otherwise NULL */
    SkepRelationSet needs;
    double log_rows;      /* for a dependent relation, of what its join multiplies the rows by */
    double payload_nanos; /* to store, for one row, the columns that are used above the joins */
    double work_nanos;    /* to produce it */
    bool is_hinted;
    uint64_t classes, filtered_classes; /* that it has a key in; and whose filters would reach its scans */
} SkepRelation;

typedef struct {
    const SkepExpr *expr;
    uint32_t relation;
    bool is_dependent; /* the right key of a dependent relation: filters reach it, but it equals nothing */
    double distinct, domain, log_domain, log_inside, table_rows;
} SkepKeyMember;

typedef struct {
    uint32_t n_members;
    SkepKeyMember *members;
    SkepRelationSet relations; /* of the members that are not dependent */
    bool is_dense;             /* integers that an array can index */
} SkepKeyClass;

typedef struct {
    const SkepExpr *expr;
    SkepRelationSet relations;
    SkepRelationSet operands[2]; /* of an equality, which can be a key; otherwise empty */
    double log_selectivity;
} SkepJoinPredicate;

/* Corrects the estimate for two relations that share several classes. */
typedef struct {
    uint32_t earlier, later;
    double log_factor;
} SkepCompositeKey;

/* A dimension's key may run far past the facts' range, as dates do. If it is filtered only through another
 * relation, no sample shows where its rows lie, but people ask about the part that has facts. */
typedef struct {
    SkepRelationSet filtering; /* the dimension and the relation that filters it */
    SkepRelationSet facts;     /* any one of these */
    double log_factor;
} SkepContainment;

typedef struct {
    uint32_t n_relations, n_classes, n_predicates, n_composites, n_containments;
    SkepRelation *relations;
    SkepKeyClass *classes;
    SkepJoinPredicate *predicates;
    SkepCompositeKey *composites; /* ordered by `later` */
    SkepContainment *containments;
} SkepJoinGraph;

static inline SkepRelationSet skep_relation_bit(uint32_t relation) {
    return (SkepRelationSet)1 << relation;
}

/* Whether the node, perhaps under filters and selections, is a join that can move. */
bool skep_starts_join_graph(SkepPlan *node);
/* Calls `prepare` for the plan of each relation, and needs estimates on what that returns. */
SkepJoinGraph skep_join_graph_new(SkepOptimizer *optimizer, SkepPlan *root, SkepRewrite prepare);
/* The rows of a set of relations, however they are joined. */
double skep_join_graph_rows(const SkepJoinGraph *graph, SkepRelationSet set);
