/* What the two halves of JsonSerDe share. */
#pragma once

#include "storage/formats/serde.h"

/* Whether BINARY is in Base64, and not raw. */
bool skep_json_has_base64(const SkepLayout *layout);

void *skep_json_encoder_open(const SkepWriteSpec *spec, GError **error);
bool skep_json_encode(void *encoder, SkepBatch *batch, SkepRecords *out, GError **error);
