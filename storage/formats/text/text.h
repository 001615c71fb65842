/* Text files, whose records any serde of text may read and write. */
#pragma once

#include "storage/formats/format.h"

/* A property that only the planner sets, to "FIRST-LAST,...": where the first and the last record of each
 * stretch start, ascending. Nothing else of the file need be read. */
#define SKEP_TEXT_RANGES_KEY "skep.text.ranges"

extern const SkepFormat skep_text_format;
