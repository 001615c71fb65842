/* The serdes whose records are text. */
#pragma once

#include "storage/formats/serde.h"

extern const SkepSerde skep_lazy_simple_serde, skep_multi_delimit_serde, skep_csv_serde, skep_regex_serde,
    skep_json_serde;
