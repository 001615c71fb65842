/* Text in an encoding that a table declares. */
#pragma once

#include "storage/formats/bytes.h"
#include "storage/formats/serde.h"

#define SKEP_ENCODING_KEY "serialization.encoding"
#define SKEP_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define SKEP_ENCODING_NAME_BYTES 32

/* As iconv names it; empty for UTF-8. `is_as_written` is for the files that skep and Hive write. */
bool skep_layout_encoding(const SkepLayout *layout, bool is_as_written,
                          char encoding[static SKEP_ENCODING_NAME_BYTES], GError **error);

/* For text with no byte order mark, which Java takes for big-endian. */
const char *skep_unmarked_encoding(const char *encoding);

/* From UTF-8. The caller frees the result. */
char *skep_encode_text(const char *encoding, const char *text, size_t n_bytes, size_t *n_made,
                       GError **error);

bool skep_fail_encoding(const char *path, const char *encoding, const GError *fault, GError **error);
