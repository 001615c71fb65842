/* The format's entry in the registry, and the columns that a schema gives a table. */
#include "storage/formats/avro/avro.h"

#include "storage/formats/avro/container.h"
#include "storage/formats/avro/types.h"
#include "storage/formats/codecs/hadoop.h"

bool skep_avro_find_codec(const char *name, SkepCompression *compression, GError **error) {
    static const struct {
        const char *name;
        SkepCompression compression;
    } codecs[] = {{"null", SKEP_COMPRESSION_NONE},     {"deflate", SKEP_COMPRESSION_DEFLATE},
                  {"snappy", SKEP_COMPRESSION_SNAPPY}, {"bzip2", SKEP_COMPRESSION_BZIP2},
                  {"xz", SKEP_COMPRESSION_XZ},         {"zstandard", SKEP_COMPRESSION_ZSTD}};
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        if (strcmp(name, codecs[i].name) == 0) {
            *compression = codecs[i].compression;
            return true;
        }
    }
    return skep_fail(
        error, SKEP_ERROR_UNSUPPORTED,
        "The Avro codec '%s' is not supported, only null, deflate, snappy, bzip2, xz and zstandard", name);
}

/* Without a schema, the columns come back as Avro will hold them, and `*comments` is NULL. */
static bool derive_fields(const SkepLayout *layout, SkepArena *arena, uint32_t *n_fields, SkepField **fields,
                          const char ***comments, GError **error) {
    const char *given;
    if (!skep_avro_given_schema(layout, arena, &given, error))
        return false;
    const SkepAvroSchema *record = skep_avro_table_schema(layout, given, arena, NULL, error);
    const SkepType *type = record ? skep_avro_hive_type(record, error) : NULL;
    if (!type)
        return false;
    *n_fields = type->n_children;
    *fields = skep_arena_new0(arena, SkepField, type->n_children);
    *comments = given ? skep_arena_new0(arena, const char *, type->n_children) : NULL;
    for (uint32_t i = 0; i < type->n_children; i++) {
        (*fields)[i] = (SkepField){type->child_names[i], type->children[i]};
        if (given)
            (*comments)[i] = record->members[i].doc;
    }
    return true;
}

static bool recognises(const uint8_t *head, size_t n_bytes) {
    return n_bytes == 0 ||
           (n_bytes >= SKEP_AVRO_MAGIC_BYTES && memcmp(head, SKEP_AVRO_MAGIC, SKEP_AVRO_MAGIC_BYTES) == 0);
}

static const char *const property_keys[] = {SKEP_AVRO_LITERAL_KEY,
                                            SKEP_AVRO_URL_KEY,
                                            "avro.schema.name",
                                            "avro.schema.namespace",
                                            "avro.schema.doc",
                                            SKEP_COMPRESS_OUTPUT_KEY,
                                            SKEP_AVRO_OUTPUT_CODEC_KEY,
                                            SKEP_AVRO_PROLEPTIC_DEFAULT_KEY,
                                            SKEP_AVRO_SKIP_ZONE_KEY,
                                            SKEP_AVRO_LEGACY_DEFAULT_KEY,
                                            NULL};

const SkepFormat skep_avro_format = {
    .name = "AVRO",
    .input_format = "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
    .serde = "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
    .property_keys = property_keys,
    .derive_fields = derive_fields,
    .recognises = recognises,
    .index_new = skep_avro_index_new,
    .index_free = skep_avro_index_free,
    .reader_open = skep_avro_reader_open,
    .reader_advance = skep_avro_reader_advance,
    .reader_read = skep_avro_reader_read,
    .reader_offsets = skep_avro_reader_offsets,
    .reader_close = skep_avro_reader_close,
    .writer_open = skep_avro_writer_open,
    .writer_append = skep_avro_writer_append,
    .writer_flush = skep_avro_writer_flush,
    .writer_finish = skep_avro_writer_flush,
    .writer_close = skep_avro_writer_close,
};
