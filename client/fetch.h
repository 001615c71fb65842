/* A result's columns, and one fetch of its rows. */
#pragma once

#include "common/error.h"

/* Numbered as on the wire. */
typedef enum {
    SKEP_HIVE_BOOLEAN = 0,
    SKEP_HIVE_TINYINT = 1,
    SKEP_HIVE_SMALLINT = 2,
    SKEP_HIVE_INT = 3,
    SKEP_HIVE_BIGINT = 4,
    SKEP_HIVE_FLOAT = 5,
    SKEP_HIVE_DOUBLE = 6,
    SKEP_HIVE_STRING = 7,
    SKEP_HIVE_TIMESTAMP = 8,
    SKEP_HIVE_BINARY = 9,
    SKEP_HIVE_ARRAY = 10,
    SKEP_HIVE_MAP = 11,
    SKEP_HIVE_STRUCT = 12,
    SKEP_HIVE_UNION = 13,
    SKEP_HIVE_DECIMAL = 15,
    SKEP_HIVE_VOID = 16,
    SKEP_HIVE_DATE = 17,
    SKEP_HIVE_VARCHAR = 18,
    SKEP_HIVE_CHAR = 19,
    SKEP_HIVE_INTERVAL_YEAR_MONTH = 20,
    SKEP_HIVE_INTERVAL_DAY_TIME = 21,
    SKEP_HIVE_TIMESTAMP_LOCAL = 22,
} SkepHiveType;

typedef struct {
    char *name;           /* as the server gives it, so often table.column */
    SkepHiveType type;    /* one that is not known here reads as STRING */
    int precision, scale; /* of a decimal; the length of a char or varchar is its precision; otherwise 0 */
} SkepHeading;

/* How a column's values are held. FLOAT comes as DOUBLES; decimals, dates, times, intervals and nested values
 * come as TEXTS. Go by this, and not by the heading's type: the server chooses. */
typedef enum {
    SKEP_SERIES_BOOLS = 1,
    SKEP_SERIES_I8,
    SKEP_SERIES_I16,
    SKEP_SERIES_I32,
    SKEP_SERIES_I64,
    SKEP_SERIES_DOUBLES,
    SKEP_SERIES_TEXTS,
    SKEP_SERIES_BINARIES,
} SkepSeriesKind;

/* Not terminated, and not checked to be UTF-8. */
typedef struct {
    const char *bytes;
    size_t length;
} SkepText;

typedef struct {
    SkepSeriesKind kind;
    const uint8_t *nulls; /* a bit for each row, or NULL if no value is null */
    union {
        const void *values;
        const uint8_t *bools; /* 0 or 1 */
        const int8_t *i8;
        const int16_t *i16;
        const int32_t *i32;
        const int64_t *i64;
        const double *doubles;
        const SkepText *texts; /* and binaries */
    };
} SkepSeries;

/* Every column has `n_rows` values. */
typedef struct {
    size_t n_rows, n_columns;
    const SkepSeries *columns;
} SkepFetch;

static inline bool skep_series_is_null(const SkepSeries *series, size_t row) {
    return series->nulls && (series->nulls[row / 8] >> (row % 8) & 1);
}

#define SKEP_SERIES_TEXT_BYTES 128

/* A value that is not null, as Hive prints it: true, 12, 1.0E10. A number's text is put in `scratch`, and a
 * binary is its own bytes. */
SkepText skep_series_text(const SkepSeries *series, size_t row, char scratch[SKEP_SERIES_TEXT_BYTES]);
