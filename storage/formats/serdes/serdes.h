/* The serdes whose records are text. */
#pragma once

#include "storage/formats/serde.h"

extern const SkepSerde skep_lazy_simple_serde;
