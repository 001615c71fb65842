/* Text files, whose records any serde of text may read and write. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_text_format;
