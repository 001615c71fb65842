/* What every cache is keyed by: digests of a file's identity and of whatever changes its decoding. */
#pragma once

#include "storage/formats/format.h"

typedef struct {
    uint64_t low, high;
} SkepDigest;

/* Each folds something into a digest, which starts as all zeros. */
void skep_digest_add(SkepDigest *digest, const void *bytes, size_t n_bytes);
void skep_digest_add_text(SkepDigest *digest, const char *text);
void skep_digest_add_number(SkepDigest *digest, uint64_t number);
void skep_digest_add_file(SkepDigest *digest, const SkepFileStatus *file);

/* Remembers the last layout's digest, since a table's partitions mostly share one. Starts as all zeros. */
typedef struct {
    const SkepLayout *layout;
    SkepDigest digest;
} SkepLayoutDigester;

SkepDigest skep_digest_layout(SkepLayoutDigester *digester, const SkepLayout *layout);

/* These fit GHashTable. */
guint skep_digest_hash(gconstpointer digest);
gboolean skep_digest_equal(gconstpointer a, gconstpointer b);

/* File systems stamp changes with a coarse clock, so a file that has only just changed can change again and
 * keep its identity. What is read from a file may be cached only if this was true before the reading began.
 */
bool skep_file_is_settled(const SkepFileStatus *file);
