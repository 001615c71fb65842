/* The serdes whose records are text. */
#pragma once

#include "storage/formats/serde.h"

/* If true, an OpenCSVSerde table's columns keep their declared types and have a NULL text, and blank lines
 * are not rows. */
#define SKEP_CSV_TYPED_KEY "skep.csv.typed"
#define SKEP_NULL_TEXT_KEY "serialization.null.format"

extern const SkepSerde skep_lazy_simple_serde, skep_multi_delimit_serde, skep_csv_serde, skep_regex_serde,
    skep_json_serde;
