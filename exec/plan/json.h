/* A query as JSON, which is how a plan reaches the process that runs it. Only the same build of skep reads
 * what is written, so the form is terse and trusted. Fields marked "only in the server" are left behind. */
#pragma once

#include "exec/plan/plan.h"

#include <jansson.h>

json_t *skep_query_to_json(const SkepQuery *query);
/* Nodes keep their ids, and what was shared (expressions, layouts, SHARED nodes) is shared again. */
SkepQuery *skep_query_from_json(SkepArena *arena, const json_t *json);

/* The nodes under the root, by id; NULL for an id that is no longer in the plan. */
const SkepPlan **skep_query_nodes(SkepArena *arena, const SkepQuery *query);

/* JSON strings hold only UTF-8, while paths, names and messages may hold any byte; these percent-encode it.
 * NULL is JSON's null. */
json_t *skep_json_text(const char *text);
const char *skep_json_get_text(SkepArena *arena, const json_t *json);

/* A value of a primitive type, or a NULL of any. */
json_t *skep_json_value(const SkepType *type, const SkepValue *value);
SkepValue skep_json_get_value(SkepArena *arena, const SkepType *type, const json_t *json);
