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

/* sink.c */

/* The expression of a DEFAULT or CHECK; NULL after an error. */
const SkepAstExpr *skep_binder_parse_constraint(SkepBinder *binder, const SkepConstraint *constraint);
