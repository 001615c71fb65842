/* Digests are chained XXH3 hashes of 128 bits. */
#include "exec/cache/identity.h"
#include "storage/formats/serde.h"

#include <xxhash.h>

#define NANOS_PER_SECOND INT64_C(1000000000)
#define KERNEL_TICK_NANOS (NANOS_PER_SECOND / 50) /* twice the longest */
#define COARSE_TICK_NANOS (NANOS_PER_SECOND * 3)  /* for file systems that keep whole seconds, or two */

void skep_digest_add(SkepDigest *digest, const void *bytes, size_t n_bytes) {
    XXH128_hash_t link[2] = {{digest->low, digest->high}, XXH3_128bits(bytes, n_bytes)};
    XXH128_hash_t hash = XXH3_128bits(link, sizeof link);
    *digest = (SkepDigest){hash.low64, hash.high64};
}

void skep_digest_add_text(SkepDigest *digest, const char *text) {
    skep_digest_add(digest, text, strlen(text));
}

void skep_digest_add_number(SkepDigest *digest, uint64_t number) {
    skep_digest_add(digest, &number, sizeof number);
}

void skep_digest_add_file(SkepDigest *digest, const SkepFileStatus *file) {
    uint64_t numbers[] = {file->size, (uint64_t)file->change_nanos, file->inode};
    skep_digest_add_text(digest, file->path);
    skep_digest_add(digest, numbers, sizeof numbers);
}

SkepDigest skep_digest_layout(SkepLayoutDigester *digester, const SkepLayout *layout) {
    if (digester->layout == layout)
        return digester->digest;
    SkepDigest digest = {0};
    skep_digest_add_text(&digest, layout->format->name);
    skep_digest_add_text(&digest, layout->serde ? layout->serde->class_name : "");
    skep_digest_add_number(&digest, layout->n_fields);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        skep_digest_add_text(&digest, layout->fields[i].name);
        skep_digest_add_text(&digest, layout->fields[i].type->name);
    }
    for (uint32_t i = 0; i < layout->n_properties; i++) {
        skep_digest_add_text(&digest, layout->properties[i].key);
        skep_digest_add_text(&digest, layout->properties[i].value);
    }
    *digester = (SkepLayoutDigester){layout, digest};
    return digest;
}

guint skep_digest_hash(gconstpointer digest) {
    return (guint)((const SkepDigest *)digest)->low;
}

gboolean skep_digest_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(SkepDigest)) == 0;
}

bool skep_file_is_settled(const SkepFileStatus *file) {
    int64_t tick = file->change_nanos % NANOS_PER_SECOND ? KERNEL_TICK_NANOS : COARSE_TICK_NANOS;
    return g_get_real_time() * 1000 - file->change_nanos > tick;
}
