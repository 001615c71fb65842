/* LazyBinarySerDe. */
#pragma once

#include "storage/formats/serde.h"

extern const SkepSerde skep_binary_serde;
