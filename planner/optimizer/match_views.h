/* What match_views leaves for use_views. */
#pragma once

#include "planner/optimizer/view_answer.h"
#include "planner/optimizer/view_definition.h"

/* A view that the user may read, over none but the query's tables. */
typedef struct {
    const SkepViewDefinition *definition;
    const SkepBuildRecord *record;
    bool is_surveyed;
    const SkepListing *fresh; /* its own files, if the survey found it fresh */
} SkepViewCandidate;

/* A node that could be answered from a view. */
typedef struct SkepViewMatch {
    SkepViewCandidate *view;
    SkepPlan *node;
    SkepPlan *replacement; /* has the same outputs, and shares the relations that the view does not replace */
    SkepPlan *scan;        /* of the view, in the replacement */
    uint32_t n_columns_used;
    bool adds_tight_sums;  /* it may: see SkepViewAnswer */
    SkepPlanList replaced; /* the scans that it spares */
    /* If `node` is not in the plan yet: the aggregate of grouping sets, and its stand-in that has it. */
    SkepPlan *sets, *rolled_up;
    double saving;
    struct SkepViewMatch *next;
} SkepViewMatch;
