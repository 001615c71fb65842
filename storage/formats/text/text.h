/* Delimited text, as Hive's LazySimpleSerDe reads and writes it. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_text_format;
