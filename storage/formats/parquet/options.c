/* A property that is absent takes its setting's default. */
#include "storage/formats/parquet/options.h"

#include "conf/conf.h"
#include "storage/formats/parquet/spec.h"

/* Offsets within a page, and counts within a row group, are 32-bit. */
#define MAX_SIZE ((size_t)1 << 29)

typedef enum {
    BY_POSITION,
    SKIP_CONVERSION,
    READ_LEGACY_ZONE,
    READ_PROLEPTIC,
    COMPRESSION,
    GROUP_BYTES,
    GROUP_ROWS,
    PAGE_BYTES,
    PAGE_ROWS,
    HAS_DICTIONARY,
    DICTIONARY_BYTES,
    WRITE_INT64,
    TIME_UNIT,
    WRITE_LEGACY_ZONE,
    WRITE_PROLEPTIC,
    N_KEYS,
} Key;

const char *const skep_parquet_property_keys[N_KEYS + 1] = {
    [BY_POSITION] = "parquet.column.index.access",
    [SKIP_CONVERSION] = "hive.parquet.timestamp.skip.conversion",
    [READ_LEGACY_ZONE] = "hive.parquet.timestamp.legacy.conversion.enabled",
    [READ_PROLEPTIC] = "hive.parquet.date.proleptic.gregorian.default",
    [COMPRESSION] = "parquet.compression",
    [GROUP_BYTES] = "parquet.block.size",
    [GROUP_ROWS] = "parquet.block.row.count.limit",
    [PAGE_BYTES] = "parquet.page.size",
    [PAGE_ROWS] = "parquet.page.row.count.limit",
    [HAS_DICTIONARY] = "parquet.enable.dictionary",
    [DICTIONARY_BYTES] = "parquet.dictionary.page.size",
    [WRITE_INT64] = "hive.parquet.write.int64.timestamp",
    [TIME_UNIT] = "hive.parquet.timestamp.time.unit",
    [WRITE_LEGACY_ZONE] = "hive.parquet.timestamp.write.legacy.conversion.enabled",
    [WRITE_PROLEPTIC] = "hive.parquet.date.proleptic.gregorian",
};

static const char *text_of(const SkepLayout *layout, Key key) {
    const char *text = skep_layout_property(layout, skep_parquet_property_keys[key]);
    return text ? text : skep_setting_find(skep_parquet_property_keys[key])->fallback;
}

static bool says(const SkepLayout *layout, Key key, const char *word) {
    return g_ascii_strcasecmp(text_of(layout, key), word) == 0;
}

SkepParquetReadOptions skep_parquet_read_options(const SkepLayout *layout) {
    return (SkepParquetReadOptions){.is_by_position = says(layout, BY_POSITION, "true"),
                                    .shifts_all_int96 = says(layout, SKIP_CONVERSION, "false"),
                                    .assumes_legacy_zone = !says(layout, READ_LEGACY_ZONE, "false"),
                                    .assumes_hybrid_dates = !says(layout, READ_PROLEPTIC, "true")};
}

static bool refuse(const SkepLayout *layout, Key key, const char *advice, GError **error) {
    return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "'%s'='%s' is not supported: use %s",
                     skep_parquet_property_keys[key], text_of(layout, key), advice);
}

static bool read_size(const SkepLayout *layout, Key key, size_t *size, GError **error) {
    guint64 number;
    if (!g_ascii_string_to_unsigned(text_of(layout, key), 10, 1, G_MAXUINT64, &number, NULL))
        return refuse(layout, key, "a whole number above zero", error);
    *size = MIN(number, MAX_SIZE);
    return true;
}

static bool read_codec(const SkepLayout *layout, int *number, GError **error) {
    for (*number = 0; *number < SKEP_PARQUET_CODECS; ++*number) {
        const SkepParquetCodec *codec = &skep_parquet_codecs[*number];
        if (codec->is_written && says(layout, COMPRESSION, codec->name))
            return true;
    }
    return refuse(layout, COMPRESSION, "UNCOMPRESSED, SNAPPY, GZIP, ZSTD, LZ4 or LZ4_RAW", error);
}

static bool read_time_unit(const SkepLayout *layout, int *unit, GError **error) {
    static const char *const names[SKEP_PARQUET_TIME_UNITS] = {NULL, "millis", "micros", "nanos"};
    for (*unit = 1; *unit < SKEP_PARQUET_TIME_UNITS; ++*unit) {
        if (says(layout, TIME_UNIT, names[*unit]))
            return true;
    }
    return refuse(layout, TIME_UNIT, "millis, micros or nanos", error);
}

bool skep_parquet_write_options(const SkepLayout *layout, SkepParquetWriteOptions *options, GError **error) {
    *options = (SkepParquetWriteOptions){.has_legacy_zone = says(layout, WRITE_LEGACY_ZONE, "true"),
                                         .has_hybrid_dates = says(layout, WRITE_PROLEPTIC, "false")};
    return read_codec(layout, &options->codec, error) &&
           read_size(layout, GROUP_BYTES, &options->group_bytes, error) &&
           read_size(layout, GROUP_ROWS, &options->group_rows, error) &&
           read_size(layout, PAGE_BYTES, &options->page_bytes, error) &&
           read_size(layout, PAGE_ROWS, &options->page_rows, error) &&
           (says(layout, HAS_DICTIONARY, "false") ||
            read_size(layout, DICTIONARY_BYTES, &options->dictionary_bytes, error)) &&
           (!says(layout, WRITE_INT64, "true") || read_time_unit(layout, &options->time_unit, error));
}
