/* The registry of file formats. */
#include "storage/formats/format.h"

#include "storage/formats/avro/avro.h"
#include "storage/formats/orc/orc.h"
#include "storage/formats/parquet/parquet.h"
#include "storage/formats/rcfile/rcfile.h"
#include "storage/formats/sequence/sequence.h"
#include "storage/formats/text/text.h"
#include "storage/table/evolved.h"

static const SkepFormat *const formats[] = {
    &skep_text_format,     &skep_parquet_format, &skep_orc_format,        &skep_avro_format,
    &skep_sequence_format, &skep_rcfile_format,  &skep_rcfile_text_format};

/* Hive's other names for the formats above, and its formats that are not built. */
static const struct {
    const char *name;
    const SkepFormat *format;
} other_names[] = {
    {"PARQUETFILE", &skep_parquet_format}, {"ALTERED", &skep_evolved_format}, /* as a plan names it */
    {"AVROFILE", &skep_avro_format},       {"JSONFILE", NULL},
    {"ORCFILE", &skep_orc_format},
};

const SkepFormat *skep_format_by_name(const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    }
    for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++) {
        if (g_ascii_strcasecmp(name, other_names[i].name) != 0)
            continue;
        if (!other_names[i].format)
            skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "The file format %s is not supported",
                           other_names[i].name);
        return other_names[i].format;
    }
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                   "Unrecognized file format in STORED AS clause: '%s'", name);
    return NULL;
}

const SkepFormat *skep_format_by_classes(const char *input_format, const char *serde, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_strcmp0(input_format, formats[i]->input_format) == 0 &&
            g_strcmp0(serde, formats[i]->serde) == 0)
            return formats[i];
    }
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
