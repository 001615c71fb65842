/* What the server shares with the file sink. */
#pragma once

#include "exec/plan/plan.h"

/* Fails if a statement writes more partitions or files than the sink allows. */
bool skep_file_sink_check_limits(const SkepFileSink *sink, size_t n_partitions, size_t n_files,
                                 GError **error);
