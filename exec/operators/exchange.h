/* The two ends of a task: the batch files that it writes, and those of earlier stages that it reads. */
#pragma once

#include "exec/operators/operator.h"

/* Runs the task's plan into its output files. */
bool skep_write_output(SkepExecution *execution, GError **error);

/* Publishes the filters that this stage probes and that belong to the joins of later stages. */
bool skep_import_join_filters(SkepExecution *execution, GError **error);
