/* What a table's properties, and the settings of the same names, say about its Parquet files. */
#pragma once

#include "storage/formats/format.h"

/* Ends with NULL. */
extern const char *const skep_parquet_property_keys[];

typedef struct {
    bool is_by_position;
    bool shifts_all_int96;     /* whoever wrote them */
    bool assumes_legacy_zone;  /* if the file does not say */
    bool assumes_hybrid_dates; /* likewise */
} SkepParquetReadOptions;

typedef struct {
    int codec; /* by the specification's number */
    size_t group_bytes, group_rows, page_bytes, page_rows;
    size_t dictionary_bytes; /* 0 for no dictionaries */
    int time_unit;           /* of INT64 timestamps, by its field id in TimeUnit; 0 for INT96 */
    bool has_legacy_zone, has_hybrid_dates;
} SkepParquetWriteOptions;

SkepParquetReadOptions skep_parquet_read_options(const SkepLayout *layout);
bool skep_parquet_write_options(const SkepLayout *layout, SkepParquetWriteOptions *options, GError **error);
