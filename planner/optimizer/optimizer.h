/* Turns the binder's logical tree into a physical plan, in place. README.md describes the passes. */
#pragma once

#include "conf/conf.h"
#include "exec/dispatch/sample.h"

struct SkepBindContext;
struct SkepCatalog;

/* Has the contract of skep_sample_scan(). */
typedef const SkepSample *(*SkepSampler)(const SkepQuery *query, const SkepPlan *scan, void *data,
                                         GError **error);

/* Has a worker run a physical plan, and visits its rows. The values last only for the call. */
typedef bool (*SkepFetcher)(const SkepQuery *query, void (*visit)(const SkepValue *row, void *data),
                            void *visit_data, void *data, GError **error);

typedef struct {
    struct SkepCatalog *catalog;
    const struct SkepAcidTxn *own; /* the transaction of a statement that writes, or NULL */
    const SkepConf *conf;
    const SkepEnvironment *environment;
    SkepSampler sample; /* NULL: estimate from the metastore and the sizes of files alone */
    SkepFetcher fetch;  /* NULL: use no index */
    void *sample_data;  /* for both */
    const struct SkepBindContext *binding; /* the statement's; NULL: use no materialized view */
    bool explains;                         /* estimate rows even where no decision depends on them */
    GString *timings;                      /* if set, gets a line for each pass that ran */
} SkepOptimizerContext;

/* The root keeps its outputs, in order, though the node may be replaced. A FILE_SINK stays the root, and may
 * run as many tasks. Any other root may too, unless its stage is fed by a GATHER. */
bool skep_optimize(SkepQuery *query, const SkepOptimizerContext *context, GError **error);
