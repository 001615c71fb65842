/* From the constraints in a CREATE TABLE or ALTER TABLE to those that the catalog stores. */
#pragma once

#include "planner/binder/binder.h"
#include "storage/metastore/catalog.h"

bool skep_constraints_are_given(const SkepStatement *statement);
/* Checks the statement's constraints against the table as it will be. What needs the stored constraints, such
 * as whether a name is free, is checked when they are stored. */
bool skep_constraints_define(SkepBindContext *context, const SkepStatement *statement, const SkepTable *table,
                             uint32_t *n_constraints, const SkepConstraint **constraints, GError **error);
/* Fails if a CHECK can no longer be evaluated now that the table's columns have changed. `renamed` is the old
 * name of a column, or NULL. */
bool skep_constraints_check_kept(SkepBindContext *context, const SkepTable *table, const char *renamed,
                                 GError **error);
/* Fails if one is about the values of rows, for the files of an external table may come from anywhere. */
bool skep_constraints_check_external(uint32_t n_constraints, const SkepConstraint *constraints,
                                     GError **error);
