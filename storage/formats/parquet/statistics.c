/* Statistics describe stored values, so they hold only where reading changes none. */
#include "storage/formats/parquet/statistics.h"

#include "storage/formats/parquet/plain.h"
#include "storage/formats/parquet/values.h"

/* Whether values are read as they are stored, but for a timestamp's unit and the oldest dates. */
static bool is_unchanged(const SkepParquetColumn *column) {
    return skep_parquet_is_verbatim(column) && column->physical != SKEP_PARQUET_INT96 &&
           !(column->is_instant && column->field_type->kind == SKEP_TYPE_TIMESTAMP);
}

static bool read_bound(const SkepParquetColumn *column, SkepCompactBinary bound, SkepValue *value) {
    if (!bound.bytes)
        return false;
    if (column->type->kind == SKEP_TYPE_STRING) {
        *value = (SkepValue){.bytes = (const char *)bound.bytes, .length = bound.length};
        return true;
    }
    if (column->value_bytes > 0 && bound.length != column->value_bytes)
        return false;
    if (column->physical >= SKEP_PARQUET_BYTE_ARRAY)
        return skep_parquet_read_decimal(bound.bytes, bound.length, &value->integer);
    if (column->physical == SKEP_PARQUET_BOOLEAN) {
        value->integer = bound.bytes[0];
        return bound.length == 1 && value->integer <= 1;
    }
    value->integer =
        bound.length == 4 ? (int32_t)skep_read_u32(bound.bytes) : (int64_t)skep_read_u64(bound.bytes);
    if (column->type->kind == SKEP_TYPE_TIMESTAMP)
        value->integer *= column->nanos_per_unit;
    return !(column->is_unsigned && value->integer < 0) &&
           !(column->is_hybrid && value->integer < SKEP_FIRST_GREGORIAN_DAY);
}

/* Bounds leave NaN out, though it is the greatest number, and signed comparison suits only signed integers.
 */
bool skep_parquet_has_true_bounds(const SkepParquetColumn *column, bool is_legacy) {
    return is_unchanged(column) && column->type->kind != SKEP_TYPE_VOID &&
           column->type->phys != SKEP_PHYS_F64 &&
           ((column->is_ordered && !is_legacy) ||
            (column->physical <= SKEP_PARQUET_INT64 && !column->is_unsigned));
}

bool skep_parquet_read_range(const SkepParquetColumn *column, SkepCompactBinary stored_min,
                             SkepCompactBinary stored_max, SkepValue *min, SkepValue *max) {
    *min = *max = (SkepValue){0};
    return read_bound(column, stored_min, min) && read_bound(column, stored_max, max) &&
           skep_value_compare(column->field_type, min, max) <= 0 &&
           skep_parquet_holds_range(column->field_type, min->integer, max->integer);
}

SkepBlockStatistics skep_parquet_statistics(const SkepFileIndex *base, uint32_t block, uint32_t field) {
    const SkepParquetIndex *index = (const SkepParquetIndex *)base;
    const SkepParquetColumn *column = &index->schema.columns[field];
    int64_t n_rows = base->block_rows[block];
    SkepBlockStatistics statistics = {.n_nulls = column->is_present ? -1 : n_rows, .n_distinct = -1};
    if (!column->type)
        return statistics;

    const SkepParquetChunk *chunk = skep_parquet_chunk(index, block, column);
    if (chunk->n_distinct > 0 && chunk->n_distinct <= n_rows)
        statistics.n_distinct = chunk->n_distinct;
    statistics.has_range =
        skep_parquet_has_true_bounds(column, chunk->has_legacy_bounds) &&
        skep_parquet_read_range(column, chunk->min, chunk->max, &statistics.min, &statistics.max);
    bool adds_no_nulls = statistics.has_range || !skep_parquet_may_add_nulls(column);
    if (adds_no_nulls && column->max_definition == 0)
        statistics.n_nulls = 0;
    else if (adds_no_nulls && chunk->n_nulls >= 0 && chunk->n_nulls <= n_rows)
        statistics.n_nulls = chunk->n_nulls;
    return statistics;
}

/* A value that the stored type cannot hold is spelt as some other, which can only make a filter say yes. */
bool skep_parquet_spell(const SkepParquetColumn *column, const SkepValue *value, uint8_t *room,
                        SkepCompactBinary *stored) {
    if (!is_unchanged(column) || column->type->kind == SKEP_TYPE_VOID)
        return false;
    if (column->type->kind == SKEP_TYPE_STRING) {
        *stored = (SkepCompactBinary){(const uint8_t *)value->bytes, value->length};
        return true;
    }
    if (column->value_bytes == 0 || column->value_bytes > sizeof value->integer ||
        column->type->phys == SKEP_PHYS_F64 ||
        (column->is_hybrid && value->integer < SKEP_FIRST_GREGORIAN_DAY))
        return false;
    SkepValue number = *value;
    if (column->type->kind == SKEP_TYPE_TIMESTAMP)
        number.integer /= column->nanos_per_unit;
    skep_parquet_put_value((SkepParquetForm){column->physical, column->value_bytes}, &number, room);
    *stored = (SkepCompactBinary){room, column->value_bytes};
    return true;
}
