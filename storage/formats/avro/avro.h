/* STORED AS AVRO. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_avro_format;
