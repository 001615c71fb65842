/* Encodes a column's values. */
#pragma once

#include "storage/formats/avro/schema.h"
#include "storage/formats/binary/cells.h"

/* `type` is the schema's Hive type, or has narrower integers; the vector has any shape. Fails for a value
 * that the schema does not allow. */
bool skep_avro_encode(const SkepAvroSchema *schema, const SkepType *type, const SkepVector *vector,
                      SkepArena *arena, SkepCells *out, GError **error);
