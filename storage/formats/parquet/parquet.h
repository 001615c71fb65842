/* Apache Parquet, as a format. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_parquet_format;
