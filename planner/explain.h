/* The text of EXPLAIN. Each function appends whole lines, and the caller makes a row of each. */
#pragma once

#include "exec/operators/task.h"

/* An optimized query, stage by stage. With a profile (by node id) it adds what each operator really did. */
void skep_explain(GString *out, const SkepQuery *query, const SkepNodeProfile *profile);

/* EXPLAIN DEPENDENCY: one line of JSON, with the tables and partitions that an optimized query reads. */
void skep_explain_dependency(GString *out, const SkepQuery *query);
