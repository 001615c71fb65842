/* A fetched value as text. */
#include "client/fetch.h"

#include "common/value_text.h"

static SkepText integer_text(int64_t value, char *scratch) {
    return (SkepText){scratch, skep_format_integer(scratch, value)};
}

SkepText skep_series_text(const SkepSeries *series, size_t row, char scratch[SKEP_SERIES_TEXT_BYTES]) {
    switch (series->kind) {
    case SKEP_SERIES_BOOLS:
        return series->bools[row] ? (SkepText){"true", strlen("true")} : (SkepText){"false", strlen("false")};
    case SKEP_SERIES_I8:
        return integer_text(series->i8[row], scratch);
    case SKEP_SERIES_I16:
        return integer_text(series->i16[row], scratch);
    case SKEP_SERIES_I32:
        return integer_text(series->i32[row], scratch);
    case SKEP_SERIES_I64:
        return integer_text(series->i64[row], scratch);
    case SKEP_SERIES_DOUBLES:
        return (SkepText){scratch, skep_format_double(scratch, series->doubles[row])};
    default:
        return series->texts[row];
    }
}

G_STATIC_ASSERT(SKEP_SERIES_TEXT_BYTES >= SKEP_VALUE_TEXT_BYTES);
