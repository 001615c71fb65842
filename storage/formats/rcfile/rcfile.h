/* STORED AS RCFILE. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_rcfile_format;
extern const SkepFormat skep_rcfile_text_format;
