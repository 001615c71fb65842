/* Messages as bytes. Connection.java, Column.java and ColumnBuilder.java are the other side.
 *
 * A word is 32 bits, little-endian. A part is a word with a size, then those bytes from the next multiple
 * of 16.
 *
 *   message  words for the numbers of texts, rows and columns; a part for each text; the columns
 *   column   a part with a bit for each row that is not NULL, or empty if none is; then
 *              for numbers, a word for their width, and a part
 *              for strings, a part with a word for each one's end, and a part with the bytes
 *              for lists, a part with a word for each one's end, and the child columns
 *              for structs, the child columns
 *
 * In a request, each column follows its type: words for its kind, its length or precision, its scale and the
 * number of its children, then each child's name and type. In a reply, numbers are 8 bytes wide unless their
 * type may need 16. */
#pragma once

#include "jvm/message.h"

#define SKEP_JAVA_MAX_MESSAGE_BYTES (1 << 30)

/* Replaces the contents of `out`. `scratch` is left as it was. */
bool skep_java_encode(const SkepJavaMessage *request, GByteArray *out, SkepArena *scratch, GError **error);
/* `bytes` are aligned and padded, and the reply points into them. They come from users' code, so nothing is
 * trusted. */
bool skep_java_decode(const uint8_t *bytes, size_t n_bytes, SkepArena *arena, SkepJavaMessage *reply,
                      GError **error);
