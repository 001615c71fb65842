/* How values are stored: the physical type of each SQL type, and the PLAIN encoding.
 *
 * A "stored" vector has the numbers that the file will have. Dates and timestamps are in the file's calendar
 * and unit, and an INT96 is a 128-bit integer. */
#pragma once

#include "storage/formats/calendar.h"
#include "storage/formats/parquet/options.h"
#include "storage/formats/parquet/spec.h"

typedef struct {
    SkepParquetPhysical physical;
    uint32_t value_bytes; /* 0 for BYTE_ARRAY; a BOOLEAN has a byte until its page is written */
} SkepParquetForm;

/* False for a type that Hive does not store in Parquet. */
bool skep_parquet_choose_form(const SkepType *type, const SkepParquetWriteOptions *options,
                              SkepParquetForm *form);

/* What a file's dates and timestamps are counted by. */
typedef struct {
    const SkepParquetWriteOptions *options;
    SkepClock clock;
    bool has_old_dates, has_old_int96; /* so old that Spark must be told their calendar */
} SkepParquetTimes;

/* The stored vector. It has new NULLs where the time unit cannot hold a timestamp. */
const SkepVector *skep_parquet_store(SkepParquetTimes *times, const SkepType *type, const SkepVector *vector,
                                     SkepArena *arena);

/* About the bytes that a vector of any type and shape takes as PLAIN; exactly, for strings without NULLs. */
size_t skep_parquet_measure(const SkepVector *vector, SkepArena *arena);

/* Writes a stored vector without NULLs to a padded buffer. */
void skep_parquet_put_plain(SkepParquetForm form, const SkepVector *vector, uint8_t *out, SkepArena *arena);
/* Writes one value of a fixed size to 16 bytes of room. */
void skep_parquet_put_value(SkepParquetForm form, const SkepValue *value, uint8_t *out);
