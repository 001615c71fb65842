/* What the server shares with the file sink. */
#pragma once

#include "exec/plan/plan.h"

/* Fails because a statement writes more partitions than the sink allows. */
bool skep_file_sink_refuse_partitions(const SkepFileSink *sink, GError **error);
