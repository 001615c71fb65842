/* The numbers that the Parquet specification gives to types, encodings and codecs. */
#pragma once

#include "storage/formats/compression.h"

#define SKEP_PARQUET_MAGIC "PAR1"
#define SKEP_PARQUET_MAGIC_BYTES 4

/* INT96 counts days from the start of the Julian period. */
#define SKEP_PARQUET_JULIAN_1970 2440588

/* How `created_by` starts for the Java library. Hive takes only such a file's INT96 timestamps to be in UTC.
 */
#define SKEP_PARQUET_JAVA "parquet-mr"

/* Hive's keys in a footer, and Spark's. */
#define SKEP_PARQUET_TIME_ZONE_KEY "writer.time.zone"
#define SKEP_PARQUET_PROLEPTIC_KEY "writer.date.proleptic"
#define SKEP_PARQUET_LEGACY_ZONE_KEY "writer.zone.conversion.legacy"
#define SKEP_PARQUET_SPARK_KEY "org.apache.spark.version"
#define SKEP_PARQUET_SPARK_HYBRID_DATES_KEY "org.apache.spark.legacyDateTime"
#define SKEP_PARQUET_SPARK_HYBRID_INT96_KEY "org.apache.spark.legacyINT96"
/* The first version of Spark that has both of those. */
#define SKEP_PARQUET_SPARK_WITH_KEYS "3.1.0"

/* By the field ids of the TimeUnit union; 0 for none. */
#define SKEP_PARQUET_TIME_UNITS 4
static const int64_t skep_parquet_nanos_per_unit[SKEP_PARQUET_TIME_UNITS] = {0, 1000000, 1000, 1};

typedef enum {
    SKEP_PARQUET_BOOLEAN,
    SKEP_PARQUET_INT32,
    SKEP_PARQUET_INT64,
    SKEP_PARQUET_INT96,
    SKEP_PARQUET_FLOAT,
    SKEP_PARQUET_DOUBLE,
    SKEP_PARQUET_BYTE_ARRAY,
    SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY,
} SkepParquetPhysical;

enum { SKEP_PARQUET_REQUIRED, SKEP_PARQUET_OPTIONAL, SKEP_PARQUET_REPEATED };

/* The older of the two ways to say what a physical type means. */
enum {
    SKEP_PARQUET_CONVERTED_NONE = -1,
    SKEP_PARQUET_CONVERTED_UTF8 = 0,
    SKEP_PARQUET_CONVERTED_MAP = 1,
    SKEP_PARQUET_CONVERTED_MAP_KEY_VALUE = 2,
    SKEP_PARQUET_CONVERTED_LIST = 3,
    SKEP_PARQUET_CONVERTED_ENUM = 4,
    SKEP_PARQUET_CONVERTED_DECIMAL = 5,
    SKEP_PARQUET_CONVERTED_DATE = 6,
    SKEP_PARQUET_CONVERTED_TIMESTAMP_MILLIS = 9,
    SKEP_PARQUET_CONVERTED_TIMESTAMP_MICROS = 10,
    SKEP_PARQUET_CONVERTED_UINT_8 = 11,
    SKEP_PARQUET_CONVERTED_UINT_64 = 14,
    SKEP_PARQUET_CONVERTED_INT_8 = 15,
    SKEP_PARQUET_CONVERTED_INT_16 = 16,
    SKEP_PARQUET_CONVERTED_JSON = 19,
};

/* The newer: the field ids of the LogicalType union. */
enum {
    SKEP_PARQUET_LOGICAL_STRING = 1,
    SKEP_PARQUET_LOGICAL_MAP = 2,
    SKEP_PARQUET_LOGICAL_LIST = 3,
    SKEP_PARQUET_LOGICAL_ENUM = 4,
    SKEP_PARQUET_LOGICAL_DECIMAL = 5,
    SKEP_PARQUET_LOGICAL_DATE = 6,
    SKEP_PARQUET_LOGICAL_TIMESTAMP = 8,
    SKEP_PARQUET_LOGICAL_INTEGER = 10,
    SKEP_PARQUET_LOGICAL_UNKNOWN = 11,
    SKEP_PARQUET_LOGICAL_JSON = 12,
};

enum {
    SKEP_PARQUET_PLAIN = 0,
    SKEP_PARQUET_PLAIN_DICTIONARY = 2,
    SKEP_PARQUET_RLE = 3,
    SKEP_PARQUET_BIT_PACKED = 4,
    SKEP_PARQUET_DELTA_BINARY_PACKED = 5,
    SKEP_PARQUET_DELTA_LENGTH_BYTE_ARRAY = 6,
    SKEP_PARQUET_DELTA_BYTE_ARRAY = 7,
    SKEP_PARQUET_RLE_DICTIONARY = 8,
    SKEP_PARQUET_BYTE_STREAM_SPLIT = 9,
};

enum { SKEP_PARQUET_DATA_PAGE = 0, SKEP_PARQUET_DICTIONARY_PAGE = 2, SKEP_PARQUET_DATA_PAGE_V2 = 3 };

/* A byte of each kind for every value of a leaf, and for every NULL or empty list in a value's place. */
typedef struct {
    uint32_t n_levels;
    const uint8_t *repetitions, *definitions;
} SkepParquetLevels;

typedef struct {
    const char *name;
    bool is_written;
    SkepCompression compression;
} SkepParquetCodec;

/* By the specification's number. */
#define SKEP_PARQUET_CODECS 8
extern const SkepParquetCodec skep_parquet_codecs[SKEP_PARQUET_CODECS];
