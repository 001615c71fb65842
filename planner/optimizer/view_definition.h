/* What a materialized view computes, and whether it still holds that. */
#pragma once

#include "planner/binder/binder.h"
#include "planner/optimizer/build_record.h"
#include "planner/optimizer/select_block.h"

typedef struct {
    const SkepTable *table;
    uint32_t n_sources;
    const SkepTable **sources; /* the tables that it reads, each once */
    /* NULL if its rows depend on more than its sources' (it is not deterministic), if it cannot be compared
     * with a query, or if its table does not give them back exactly. */
    const SkepSelectBlock *block;
    SkepDigest
        meaning; /* of its plan, in which macros, settings and the likes of current_user() are resolved */
    bool is_incremental; /* new rows in its sources change it by what its query makes of them */
} SkepViewDefinition;

/* A context for binding views that a statement does not name: unguarded, and blind to temporary tables. */
SkepBindContext skep_view_context(const SkepBindContext *statement);
/* Binds its text, which gives the columns of the table in order. The table need not be stored yet. */
const SkepViewDefinition *skep_view_define(SkepBindContext *context, const SkepTable *view, GError **error);
/* Of its last build; NULL if skep has made none. */
const SkepBuildRecord *skep_view_record(const SkepBindContext *context, const SkepTable *view);

typedef enum {
    SKEP_VIEW_FRESH,
    SKEP_VIEW_BEHIND, /* its sources have gained files, and are otherwise as they were */
    SKEP_VIEW_STALE,
} SkepViewFreshness;

typedef struct {
    SkepListing *listings;  /* of each source, and then of the view if it was built */
    SkepBuildRecord record; /* that a build from those files would start */
    SkepViewFreshness freshness;
} SkepViewState;

/* Lists the files, as of one moment, and compares them with `built`, which may be NULL, like `acid`, the
 * transaction of a statement that writes. */
bool skep_view_survey(const SkepBindContext *context, const SkepAcidTxn *acid, const SkepViewDefinition *view,
                      const SkepBuildRecord *built, SkepViewState *out, GError **error);

/* Of all the columns of a view's table. */
SkepPlan *skep_view_scan(SkepQuery *query, const SkepTable *table);
/* Given a query with the view's columns, leaves it one row if any has NULL in a tight sum (see
 * view_answer.h), and else none. False, with no change, if the view has no such sum. */
bool skep_view_seek_null_sums(const SkepViewDefinition *view, SkepQuery *query);
/* For an incremental view with groups: merges the rows of the query's root that belong to one group. */
void skep_view_merge_groups(const SkepBindContext *context, const SkepViewDefinition *view, SkepQuery *query);
