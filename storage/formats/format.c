/* The registry of file formats and serdes. */
#include "storage/formats/format.h"

#include "storage/formats/avro/avro.h"
#include "storage/formats/binary/serde.h"
#include "storage/formats/java/java.h"
#include "storage/formats/orc/orc.h"
#include "storage/formats/parquet/parquet.h"
#include "storage/formats/rcfile/rcfile.h"
#include "storage/formats/sequence/sequence.h"
#include "storage/formats/serdes/serdes.h"
#include "storage/formats/text/text.h"
#include "storage/table/evolved.h"

static const SkepFormat *const formats[] = {
    &skep_text_format,     &skep_parquet_format, &skep_orc_format,        &skep_avro_format,
    &skep_sequence_format, &skep_rcfile_format,  &skep_rcfile_text_format};

static const SkepSerde *const serdes[] = {&skep_lazy_simple_serde, &skep_multi_delimit_serde,
                                          &skep_csv_serde,         &skep_regex_serde,
                                          &skep_json_serde,        &skep_binary_serde};

/* Only what STORED AS puts in the metastore; such a table is then a text table like any other. */
static const SkepFormat json_file = {.name = "JSONFILE",
                                     .input_format = "org.apache.hadoop.mapred.TextInputFormat",
                                     .output_format =
                                         "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
                                     .serde = "org.apache.hadoop.hive.serde2.JsonSerDe"};

/* Classes of older releases, and those that read the same files today. */
static const struct {
    const char *old, *now;
} renamed_classes[] = {
    {"org.apache.hive.hcatalog.data.JsonSerDe", "org.apache.hadoop.hive.serde2.JsonSerDe"},
    {"org.apache.hcatalog.data.JsonSerDe", "org.apache.hadoop.hive.serde2.JsonSerDe"},
    {"org.apache.hadoop.hive.contrib.serde2.RegexSerDe", "org.apache.hadoop.hive.serde2.RegexSerDe"},
    {"org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe",
     "org.apache.hadoop.hive.serde2.MultiDelimitSerDe"},
    {"org.apache.hadoop.hive.serde.thrift.columnsetSerDe",
     "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"},
    {"org.apache.hadoop.hive.serde2.MetadataTypedColumnsetSerDe",
     "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"},
    {"parquet.hive.serde.ParquetHiveSerDe", "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
    {"parquet.hive.DeprecatedParquetInputFormat",
     "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"},
    {"parquet.hive.MapredParquetInputFormat",
     "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"},
};

/* Hive's other names for the formats above. */
static const struct {
    const char *name;
    const SkepFormat *format;
} other_names[] = {
    {"PARQUETFILE", &skep_parquet_format}, {"ALTERED", &skep_evolved_format}, /* as a plan names it */
    {"AVROFILE", &skep_avro_format},       {"JSONFILE", &json_file},          {"ORCFILE", &skep_orc_format},
};

const SkepFormat *skep_format_of_plan(const char *name) {
    return g_strcmp0(name, skep_java_format.name) == 0 ? &skep_java_format : skep_format_by_name(name, NULL);
}

const SkepFormat *skep_format_by_name(const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    }
    for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++) {
        if (g_ascii_strcasecmp(name, other_names[i].name) == 0)
            return other_names[i].format;
    }
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                   "Unrecognized file format in STORED AS clause: '%s'", name);
    return NULL;
}

static const char *current_name(const char *class_name) {
    for (size_t i = 0; i < G_N_ELEMENTS(renamed_classes); i++) {
        if (g_strcmp0(class_name, renamed_classes[i].old) == 0)
            return renamed_classes[i].now;
    }
    return class_name;
}

const SkepSerde *skep_serde_by_class(const char *class_name) {
    class_name = current_name(class_name);
    for (size_t i = 0; i < G_N_ELEMENTS(serdes); i++) {
        if (g_strcmp0(class_name, serdes[i]->class_name) == 0)
            return serdes[i];
    }
    return NULL;
}

static bool takes_serde(const SkepFormat *format, const char *class_name) {
    const SkepSerde *serde = skep_serde_by_class(class_name);
    if (serde)
        return format == &skep_sequence_format || format == &skep_text_format;
    return g_strcmp0(current_name(class_name), format->serde) == 0;
}

const SkepFormat *skep_format_by_classes(const char *input_format, const char *serde, GError **error) {
    bool knows_input = false, knows_serde = false;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        bool is_its_input = g_strcmp0(current_name(input_format), formats[i]->input_format) == 0;
        if (is_its_input && takes_serde(formats[i], serde))
            return formats[i];
        knows_input |= is_its_input;
        knows_serde |= takes_serde(formats[i], serde);
    }
    if (input_format && *input_format && serde && *serde && !(knows_input && knows_serde))
        return &skep_java_format;
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                   "The input format %s with the serde %s is not supported",
                   input_format ? input_format : "(none)", serde ? serde : "(none)");
    return NULL;
}

const char *skep_layout_property(const SkepLayout *layout, const char *key) {
    for (uint32_t i = 0; i < layout->n_properties; i++) {
        if (strcmp(layout->properties[i].key, key) == 0)
            return layout->properties[i].value;
    }
    return NULL;
}

bool skep_layout_flag(const SkepLayout *layout, const char *key, bool otherwise) {
    const char *value = skep_layout_property(layout, key);
    return value ? g_ascii_strcasecmp(value, "true") == 0 : otherwise;
}
