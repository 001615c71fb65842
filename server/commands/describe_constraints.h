/* The rows about a table's constraints that end a DESCRIBE. */
#pragma once

#include "server/result.h"
#include "storage/metastore/catalog.h"

/* For FORMATTED. */
void skep_describe_constraints(SkepResult *result, const SkepTable *table, SkepArena *arena);
/* For EXTENDED: a row for each kind. */
void skep_summarize_constraints(SkepResult *result, const SkepTable *table);
