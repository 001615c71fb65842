/* The rewrite of roll_up_groups.c, for match_views.c, which comes before anything is estimated. */
#pragma once

#include "planner/optimizer/rewrite.h"

/* For an aggregate of grouping sets: a stand-in that rolls them up from `*groups`, the groups of all their
 * keys, whether or not that pays. Otherwise NULL. The node is left as it is, and shares its input. */
SkepPlan *skep_roll_up_sets(SkepOptimizer *optimizer, SkepPlan *node, SkepPlan **groups);
