/* Frames, ranks, and the functions that fetch a value from another row. */
#include "exec/operators/window_calls.h"

#include "common/decimal.h"

#include <math.h>

#define NO_ROW UINT32_MAX

/* How far `row` sorts after `from`, against an offset: negative, zero or positive. */
SKEP_INLINE int compare_distance(const SkepWindowRows *rows, uint32_t row, uint32_t from, SkepInt128 offset) {
    const SkepVector *key = rows->order_key;
    uint32_t high = rows->descending ? from : row, low = rows->descending ? row : from;
    if (key->phys == SKEP_PHYS_F64) {
        double x = ((const double *)key->data)[high], y = ((const double *)key->data)[low];
        if (isnan(x) != isnan(y)) /* NaN sorts last, out of reach of every number */
            return isnan(x) ? 1 : -1;
        double distance = x == y || isnan(x) ? 0 : x - y;
        return (distance > (double)offset) - (distance < (double)offset);
    }
    SkepInt128 a = skep_load_wide(key->data, key->phys, high), b = skep_load_wide(key->data, key->phys, low),
               distance;
    if (__builtin_sub_overflow(a, b, &distance))
        return a > b ? 1 : -1;
    return (distance > offset) - (distance < offset);
}

/* A row whose key is NULL is at no distance from its peers and out of reach of the rest. */
static void range_bounds(const SkepWindowRows *rows, int64_t offset, bool is_end, uint32_t *out) {
    const SkepType *type = rows->order_type;
    SkepInt128 distance, unit = type->kind == SKEP_TYPE_DECIMAL ? skep_pow10(type->scale)
                                : type->phys == SKEP_PHYS_I128  ? 1000000000
                                                                : 1;
    if (__builtin_mul_overflow((SkepInt128)offset, unit, &distance))
        distance = (offset < 0 ? -1 : 1) * (SkepInt128)(~(SkepUInt128)0 >> 1);
    for (uint32_t row = 0, at = 0; row < rows->n_rows; row++) {
        if (skep_vector_is_null(rows->order_key, row)) {
            out[row] = (is_end ? rows->peers.ends : rows->peers.starts)[row];
            at = MAX(at, row + 1);
            continue;
        }
        at = MAX(at, rows->partitions.starts[row]);
        while (at < rows->partitions.ends[row] && !skep_vector_is_null(rows->order_key, at) &&
               compare_distance(rows, at, row, distance) < is_end)
            at++;
        out[row] = at;
    }
}

static const uint32_t *bounds(const SkepWindowRows *rows, bool is_range, SkepFrameBound bound, bool is_end) {
    if (bound.is_unbounded)
        return is_end ? rows->partitions.ends : rows->partitions.starts;
    if (is_range && bound.offset == 0)
        return is_end ? rows->peers.ends : rows->peers.starts;
    if (is_range && !rows->order_type) /* texts and truths that differ are out of each other's reach */
        return bound.offset > 0 ? rows->peers.ends : rows->peers.starts;
    uint32_t *out = skep_arena_array(rows->arena, uint32_t, rows->n_rows);
    if (is_range) {
        range_bounds(rows, bound.offset, is_end, out);
        return out;
    }
    int64_t shift = CLAMP(bound.offset, -(int64_t)UINT32_MAX, (int64_t)UINT32_MAX) + is_end;
    for (int64_t row = 0; row < rows->n_rows; row++)
        out[row] =
            CLAMP(row + shift, (int64_t)rows->partitions.starts[row], (int64_t)rows->partitions.ends[row]);
    return out;
}

static SkepExtents frames_of(const SkepWindowRows *rows, SkepWindowFrame frame) {
    return (SkepExtents){bounds(rows, frame.is_range, frame.start, false),
                         bounds(rows, frame.is_range, frame.end, true)};
}

/* The first parts are one row larger if the rows do not divide evenly. */
static uint32_t tile_of(uint32_t place, uint32_t n_rows, uint32_t n_tiles) {
    uint32_t size = n_rows / n_tiles, n_larger = n_rows % n_tiles, in_larger = n_larger * (size + 1);
    return 1 + (place < in_larger || size == 0 ? place / (size + 1) : n_larger + (place - in_larger) / size);
}

static const SkepVector *ranks(const SkepWindowRows *rows, SkepWindowKind kind, const SkepVector *n_tiles) {
    SkepVector *out = skep_vector_new(rows->arena, SKEP_PHYS_I32, rows->n_rows);
    uint32_t *values = out->data;
    for (uint32_t row = 0, n_groups = 0; row < rows->n_rows; row++) {
        uint32_t start = rows->partitions.starts[row], first_peer = rows->peers.starts[row];
        n_groups = row == start ? 1 : n_groups + (row == first_peer);
        values[row] = n_tiles ? tile_of(row - start, rows->partitions.ends[row] - start,
                                        (uint32_t)skep_load_wide(n_tiles->data, n_tiles->phys, start))
                      : kind == SKEP_WINDOW_ROW_NUMBER ? row - start + 1
                      : kind == SKEP_WINDOW_RANK       ? first_peer - start + 1
                                                       : n_groups;
    }
    return out;
}

static const SkepVector *shares(const SkepWindowRows *rows, SkepWindowKind kind) {
    SkepVector *out = skep_vector_new(rows->arena, SKEP_PHYS_F64, rows->n_rows);
    for (uint32_t row = 0; row < rows->n_rows; row++) {
        uint32_t start = rows->partitions.starts[row], n = rows->partitions.ends[row] - start;
        ((double *)out->data)[row] = kind == SKEP_WINDOW_CUME_DIST
                                         ? (double)(rows->peers.ends[row] - start) / n
                                         : (double)(rows->peers.starts[row] - start) / MAX(n - 1, 1);
    }
    return out;
}

/* For each row, the nearest at or after it (or before it) whose value counts; NO_ROW if there is none. */
static uint32_t *nearest_rows(const SkepWindowRows *rows, const SkepVector *values, bool ignores_nulls,
                              bool backwards) {
    uint32_t n = rows->n_rows, *nearest = skep_arena_array(rows->arena, uint32_t, n);
    for (uint32_t i = 0, found = NO_ROW; i < n; i++) {
        uint32_t row = backwards ? i : n - 1 - i;
        nearest[row] = found = ignores_nulls && skep_vector_is_null(values, row) ? found : row;
    }
    return nearest;
}

static uint32_t *edge_rows(const SkepWindowRows *rows, SkepExtents frames, const uint32_t *nearest,
                           bool is_last) {
    uint32_t *sources = skep_arena_array(rows->arena, uint32_t, rows->n_rows);
    for (uint32_t row = 0; row < rows->n_rows; row++) {
        uint32_t start = frames.starts[row], end = frames.ends[row];
        uint32_t found = start < end ? nearest[is_last ? end - 1 : start] : NO_ROW;
        sources[row] = found >= start && found < end ? found : NO_ROW;
    }
    return sources;
}

/* The row `distance` values away, counting only the values that are not NULL if it `ignores_nulls`. */
static uint32_t *neighbour_rows(const SkepWindowRows *rows, const SkepVector *values, int64_t distance,
                                bool ignores_nulls) {
    uint32_t n = rows->n_rows, *sources = skep_arena_array(rows->arena, uint32_t, n);
    const uint64_t *counts = ignores_nulls && distance != 0 ? values->valid : NULL;
    SkepSelection counted = skep_selection_from_mask(rows->arena, skep_bits_copy(rows->arena, counts, n), n);
    for (int64_t row = 0, n_before = 0; row < n; row++) {
        bool is_counted = skep_bit_get(counted.mask, row);
        int64_t place = n_before + distance - (distance > 0 && !is_counted);
        uint32_t found = place >= 0 && place < counted.n_rows ? counted.rows[place] : NO_ROW;
        sources[row] =
            found >= rows->partitions.starts[row] && found < rows->partitions.ends[row] ? found : NO_ROW;
        n_before += is_counted;
    }
    return sources;
}

/* Each row's value from its source row, or where it has none its own fallback. */
static const SkepVector *fetch(SkepArena *arena, const SkepVector *values, const uint32_t *sources,
                               const SkepVector *fallback) {
    uint32_t n = values->n_rows;
    uint64_t *is_found =
        skep_between(arena, skep_vector_wrap(arena, SKEP_PHYS_I32, n, sources), 0, INT32_MAX);
    SkepSelection found = skep_selection_from_mask(arena, is_found, n), all = {.rows = sources, .n_rows = n};
    SkepSelection missing = skep_selection_from_mask(arena, skep_bits_not(arena, is_found, n), n);
    SkepPiece pieces[] = {
        {skep_vector_take(arena, values, skep_selection_compose(arena, &all, &found)), &found},
        {skep_vector_take(arena, fallback, &missing), &missing}};
    return skep_vector_assemble(arena, pieces, 2, n);
}

static int64_t constant_argument(const SkepWindowCall *call, const SkepVector *const *args, uint32_t arg,
                                 int64_t otherwise) {
    return arg < call->n_args ? (int64_t)skep_vector_value(args[arg], 0).integer : otherwise;
}

static const SkepVector *compute(const SkepWindowRows *rows, const SkepWindowCall *call,
                                 const SkepVector *const *args, const SkepType *type) {
    SkepWindowKind kind = call->function->kind;
    switch (kind) {
    case SKEP_WINDOW_PERCENT_RANK:
    case SKEP_WINDOW_CUME_DIST:
        return shares(rows, kind);
    case SKEP_WINDOW_LAG:
    case SKEP_WINDOW_LEAD: {
        int64_t distance = constant_argument(call, args, 1, 1) * (kind == SKEP_WINDOW_LAG ? -1 : 1);
        return fetch(rows->arena, args[0], neighbour_rows(rows, args[0], distance, call->ignores_nulls),
                     call->n_args > 2 ? args[2] : skep_vector_nulls(rows->arena, type, rows->n_rows));
    }
    case SKEP_WINDOW_FIRST_VALUE:
    case SKEP_WINDOW_LAST_VALUE: {
        bool is_last = kind == SKEP_WINDOW_LAST_VALUE;
        const uint32_t *nearest =
            nearest_rows(rows, args[0], call->ignores_nulls || constant_argument(call, args, 1, 0), is_last);
        return fetch(rows->arena, args[0], edge_rows(rows, frames_of(rows, call->frame), nearest, is_last),
                     skep_vector_nulls(rows->arena, type, rows->n_rows));
    }
    default:
        return ranks(rows, kind, kind == SKEP_WINDOW_NTILE ? args[0] : NULL);
    }
}

/* As in Hive, a partition's first row gives the number. */
static bool check_tiles(const SkepWindowRows *rows, const SkepVector *n_tiles, GError **error) {
    for (uint32_t row = 0; row < rows->n_rows; row = rows->partitions.ends[row])
        if (skep_vector_is_null(n_tiles, row) || skep_load_wide(n_tiles->data, n_tiles->phys, row) < 1)
            return skep_fail(error, SKEP_ERROR_DATA, "The argument of ntile must be at least 1");
    return true;
}

bool skep_window_compute(const SkepWindowRows *rows, const SkepWindowCall *call,
                         const SkepVector *const *args, const SkepType *result_type, SkepBuilder *out,
                         GError **error) {
    if (call->aggregate)
        return skep_window_aggregate(rows, call, call->n_args ? args[0] : NULL, frames_of(rows, call->frame),
                                     result_type, out, error);
    if (call->function->kind == SKEP_WINDOW_NTILE && !check_tiles(rows, args[0], error))
        return false;
    return skep_builder_append(out, compute(rows, call, args, result_type), rows->arena, error);
}
