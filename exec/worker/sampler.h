/* The worker's half of exec/dispatch/sample.h. */
#pragma once

#include "exec/operators/task.h"

#include <jansson.h>

/* Samples the task's root, a SCAN, writing the rows as at most one batch to its output. Returns "rows",
 * "exact", "bytes", and "fields": for each output its NULLs, its distinct values, and its least and greatest
 * if known. */
json_t *skep_sampler_run(SkepTask *task, GError **error);
