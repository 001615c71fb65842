/* What the binder's entry points share. */
#pragma once

#include "planner/binder/binding.h"
#include "storage/metastore/catalog.h"

/* binder.c */

/* Adds to `query`, or if that is NULL to a new one. */
SkepBinder skep_binder_begin(SkepBindContext *context, SkepQuery *query);
/* Returns `result` unless binding failed. */
const void *skep_binder_end(SkepBinder *binder, const void *result, GError **error);
const char *skep_binder_default_partition(const SkepBinder *binder);
const char *skep_binder_partition_value(SkepBinder *binder, const struct SkepAstPartitionKey *key,
                                        const SkepType *type);

/* insert.c */

/* The columns that the plan must give, with `id` the number of the table's field. */
SkepScope skep_binder_target_columns(SkepBinder *binder, const SkepBoundInsert *bound);
/* For each target, the number of the value that fills it, or UINT32_MAX. `types` gets the values' types. */
uint32_t *skep_binder_match_columns(SkepBinder *binder, const SkepTable *table, SkepScope *targets,
                                    SkepNames names, GPtrArray *types);
/* For each target, what it gets if the statement gives it no value; NULL if it has no DEFAULT. */
const SkepAstExpr **skep_binder_find_defaults(SkepBinder *binder, const SkepTable *table, SkepScope *targets);
/* Whether it is the word DEFAULT. */
bool skep_binder_is_default(const SkepAstExpr *ast);
/* Converts a value for a field of the table called `name`. */
const SkepExpr *skep_binder_stored_value(SkepBinder *binder, const SkepExpr *expr, const SkepField *field,
                                         const SkepName *name, SkepPos pos);
void skep_binder_check_external(SkepBinder *binder, const SkepTable *target, SkepPos pos);

/* sink.c */

/* The expression of a DEFAULT or CHECK; NULL after an error. */
const SkepAstExpr *skep_binder_parse_constraint(SkepBinder *binder, const SkepConstraint *constraint);
