/* What each kind of join does, and the handling of a join's condition. Side 0 is the left. */
#pragma once

#include "planner/optimizer/rewrite.h"

typedef struct {
    bool gives_columns[2];
    bool gives_unmatched[2]; /* a row of the side may be output without a match, so it cannot be filtered */
    bool can_flip;
    SkepJoinKind flipped; /* the kind that does the same with the sides swapped */
} SkepJoinTraits;

const SkepJoinTraits *skep_join_kind_traits(SkepJoinKind kind);

static inline const SkepJoinTraits *skep_join_traits(const SkepPlan *node) {
    return skep_join_kind_traits(node->join.kind);
}

static inline const SkepExpr *skep_join_key_side(const SkepJoinKey *key, uint32_t side) {
    return side ? key->right : key->left;
}

/* Whether it may fill the columns of a side with NULLs. */
bool skep_join_pads(const SkepPlan *node, uint32_t side);
/* Whether what it gives for a right row depends on all of the left rows together. */
bool skep_join_tracks_right(const SkepPlan *node);

bool skep_join_can_flip(const SkepPlan *node);
void skep_join_flip(SkepPlan *node);
/* Flips RIGHT, RIGHT_SEMI and RIGHT_ANTI, so that a pass has fewer kinds to think of. */
void skep_join_face_left(SkepPlan *node);

/* Keys and conjuncts as one list. */
SkepExprList skep_join_condition(SkepOptimizer *optimizer, const SkepPlan *node);
/* Makes a key of each equality between the sides. Not for a null-aware join, whose one key stays. */
void skep_join_set_condition(SkepOptimizer *optimizer, SkepPlan *node, SkepExprList condition);
bool skep_expr_is_equality(const SkepExpr *expr);

/* Whether a MAPJOIN hint names every table under the node. */
bool skep_is_hinted(const SkepPlan *node);
