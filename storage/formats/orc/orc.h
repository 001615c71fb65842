/* STORED AS ORC. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_orc_format;
