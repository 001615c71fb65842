/* STORED AS AVRO. */
#pragma once

#include "storage/formats/format.h"

#define SKEP_AVRO_LITERAL_KEY "avro.schema.literal"
#define SKEP_AVRO_URL_KEY "avro.schema.url"

extern const SkepFormat skep_avro_format;

/* The schema that a table's properties give, as a literal or else a URL; NULL if they give none. */
bool skep_avro_given_schema(const SkepLayout *layout, SkepArena *arena, const char **text, GError **error);
