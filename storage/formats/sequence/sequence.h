/* STORED AS SEQUENCEFILE. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_sequence_format;
