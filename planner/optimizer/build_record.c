/* A record is stored as the Base64 of its numbers. */
#include "planner/optimizer/build_record.h"

#include "storage/formats/orc/orc.h"
#include "storage/formats/parquet/parquet.h"
#include "storage/formats/serde.h"
#include "storage/formats/serdes/serdes.h"
#include "storage/fs/fs.h"
#include "storage/table/java_layout.h"
#include "storage/table/layout.h"
#include "storage/table/settings.h"

#define HEAD_BYTES offsetof(SkepBuildRecord, n_sources)

/* Identities */

/* A script that compresses its output should not lose its indexes. */
static bool only_steers_writing(const char *key) {
    return strstr(key, "compress") || strstr(key, ".write.") || g_str_has_suffix(key, ".size") ||
           g_str_has_suffix(key, ".limit");
}

static SkepDigest digest_reading(const SkepReading *reading, const SkepLayout *declared) {
    SkepDigest digest = skep_digest_layout(&(SkepLayoutDigester){0}, declared);
    const SkepLayout *applied = skep_layout_with_settings(declared, reading->conf, true, reading->arena);
    for (const SkepProperty *p = applied->properties; p < applied->properties + applied->n_properties; p++) {
        if (only_steers_writing(p->key))
            continue;
        skep_digest_add_text(&digest, p->key);
        skep_digest_add_text(&digest, p->value);
    }
    skep_digest_add_text(&digest, g_time_zone_get_identifier(reading->environment->time_zone));
    skep_digest_add_number(&digest, reading->environment->has_extended_booleans);
    return digest;
}

static SkepDigest identify(SkepDigest place, const SkepFileStatus *file, int64_t nanos) {
    uint64_t numbers[] = {file->size, file->inode, (uint64_t)nanos, file->part_offset};
    skep_digest_add(&place, numbers, sizeof numbers);
    return place;
}

SkepDigest skep_place_digest(SkepReading *reading, const SkepTable *table, const char *partition,
                             const SkepLayout *declared, const SkepAcidView *acid) {
    if (reading->layout != declared)
        reading->digest = digest_reading(reading, reading->layout = declared);
    SkepDigest place = reading->digest;
    skep_digest_add_number(&place, (uint64_t)table->id);
    skep_digest_add_text(&place, partition);
    if (table->n_partition_keys)
        skep_digest_add_text(&place, skep_conf_text(reading->conf, "hive.exec.default.partition.name"));
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        skep_digest_add_text(&place, table->fields[table->n_fields + k].type->name);
    for (uint32_t i = 0; acid && i < acid->deletes.n_files; i++)
        place = skep_source_identity(place, &acid->deletes.files[i]);
    for (uint32_t i = 0; acid && i < acid->n_hidden; i++)
        skep_digest_add_number(&place, (uint64_t)acid->hidden[i]);
    return place;
}

SkepDigest skep_listed_place_digest(SkepReading *reading, const SkepTable *table,
                                    const SkepListedPartition *listed) {
    return skep_place_digest(reading, table, listed->partition->name, listed->layout, listed->acid);
}

SkepDigest skep_source_identity(SkepDigest place, const SkepFileStatus *file) {
    skep_digest_add_text(&place, strrchr(file->path, '/'));
    return identify(place, file, file->change_nanos);
}

uint64_t skep_source_name(const char *location, size_t length) {
    SkepDigest digest = {0};
    skep_digest_add(&digest, location, length);
    return digest.low;
}

/* Sources */

void skep_record_add_sources(SkepBuildRecord *record, SkepReading *reading, const SkepTable *table,
                             const SkepListedPartition *listed) {
    SkepDigest place = skep_listed_place_digest(reading, table, listed);
    for (const SkepFileStatus *file = listed->files; file < listed->files + listed->n_files; file++) {
        const char *location = skep_fs_location(file->path, reading->arena);
        SkepSourceFile source = {skep_source_identity(place, file),
                                 skep_source_name(location, strlen(location))};
        skep_arena_append(reading->arena, record->sources, record->n_sources, source);
    }
}

/* A source starts with its identity, so these may be either. */
static int compare_identities(const void *a, const void *b) {
    return memcmp(a, b, sizeof(SkepDigest));
}

void skep_record_sort(SkepBuildRecord *record) {
    if (record->n_sources)
        qsort(record->sources, record->n_sources, sizeof(SkepSourceFile), compare_identities);
}

const SkepSourceFile *skep_record_find(const SkepBuildRecord *record, SkepDigest identity) {
    return record->n_sources ? bsearch(&identity, record->sources, record->n_sources, sizeof(SkepSourceFile),
                                       compare_identities)
                             : NULL;
}

/* Its own files */

bool skep_record_add_own(SkepBuildRecord *record, SkepDigest place, const char *path, GError **error) {
    SkepFileStatus file;
    int64_t modified_nanos;
    if (!skep_fs_stat_modified(path, &file, &modified_nanos, error))
        return false;
    SkepDigest identity = file.size ? identify(place, &file, modified_nanos) : (SkepDigest){0};
    record->own = (SkepDigest){record->own.low + identity.low, record->own.high + identity.high};
    return true;
}

bool skep_record_owns(const SkepBuildRecord *record, SkepReading *reading, const SkepTable *table,
                      uint32_t n_partitions, const SkepListedPartition *partitions) {
    SkepBuildRecord found = {0};
    for (const SkepListedPartition *listed = partitions; listed < partitions + n_partitions; listed++) {
        SkepDigest place = skep_listed_place_digest(reading, table, listed);
        for (uint32_t i = 0; i < listed->n_files; i++)
            if (!skep_record_add_own(&found, place, listed->files[i].path, NULL))
                return false;
    }
    return skep_digest_equal(&found.own, &record->own);
}

/* As text */

const char *skep_record_to_text(const SkepBuildRecord *record, SkepArena *arena) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const guint8 *)record, HEAD_BYTES);
    for (uint32_t i = 0; i < record->n_sources; i++)
        g_byte_array_append(bytes, (const guint8 *)&record->sources[i], sizeof(SkepSourceFile));
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    return skep_arena_strdup(arena, text);
}

const SkepBuildRecord *skep_record_from_text(const char *text, SkepArena *arena) {
    gsize n_bytes = 0;
    g_autofree guchar *bytes = text ? g_base64_decode(text, &n_bytes) : NULL;
    if (!bytes || n_bytes < HEAD_BYTES || (n_bytes - HEAD_BYTES) % sizeof(SkepSourceFile))
        return NULL;
    SkepBuildRecord *record = skep_arena_new0(arena, SkepBuildRecord, 1);
    memcpy(record, bytes, HEAD_BYTES);
    record->n_sources = (uint32_t)((n_bytes - HEAD_BYTES) / sizeof(SkepSourceFile));
    record->sources = skep_arena_copy(arena, bytes + HEAD_BYTES, n_bytes - HEAD_BYTES);
    return record;
}

/* Formats */

static bool has_property(const SkepLayout *layout, const char *key, const char *value) {
    const char *found = skep_layout_property(layout, key);
    return found && g_ascii_strcasecmp(found, value) == 0;
}

static bool keeps_values_of(const SkepLayout *layout, const SkepType *type) {
    if (layout->format == &skep_orc_format)
        return true;
    if (skep_type_is_nested(type))
        return false;
    if (layout->format == &skep_parquet_format)
        return type->kind != SKEP_TYPE_TIMESTAMP ||
               !has_property(layout, "hive.parquet.write.int64.timestamp", "true");
    /* Without escapes, the text \N is read as NULL. An hour that a zone repeats is spelled alike both times.
     */
    return layout->serde == &skep_lazy_simple_serde && type->kind != SKEP_TYPE_TIMESTAMP_LOCAL &&
           !skep_layout_property(layout, "serialization.encoding") &&
           !skep_layout_property(layout, "serialization.null.format") &&
           !skep_layout_property(layout, "skip.header.line.count") &&
           !skep_layout_property(layout, "skip.footer.line.count") &&
           (type->phys != SKEP_PHYS_STRING || has_property(layout, "escape.delim", "\\"));
}

bool skep_table_keeps_values(const SkepTable *table, uint32_t n_fields, const SkepConf *conf,
                             SkepArena *arena) {
    const SkepLayout *layout = skep_table_layout(table, &table->storage, arena, NULL);
    layout = layout ? skep_layout_with_settings(layout, conf, true, arena) : NULL;
    bool is_binary =
        layout && !skep_storage_needs_java(&table->storage) && strstr(table->storage.serde, ".LazyBinary");
    for (uint32_t i = 0; layout && !is_binary && i < n_fields; i++)
        if (!keeps_values_of(layout, table->fields[i].type))
            return false;
    return layout;
}
