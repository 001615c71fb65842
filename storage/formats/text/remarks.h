/* Signs that a file is not what its table says, which Hive reads without a word. They go to the query's log.
 */
#pragma once

#include "storage/formats/text/framing.h"

/* Looks at the first lines of a block. */
void skep_text_remark(const SkepReadSpec *spec, const SkepTextFraming *framing, const char *text,
                      size_t n_bytes);
