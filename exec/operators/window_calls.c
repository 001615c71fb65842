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

SkepExtents skep_window_frames(const SkepWindowRows *rows, SkepWindowFrame frame) {
    return (SkepExtents){bounds(rows, frame.is_range, frame.start, false),
                         bounds(rows, frame.is_range, frame.end, true)};
}

/* The first parts are one row larger if the rows do not divide evenly. */
static uint32_t tile_of(uint64_t place, uint64_t n_rows, uint32_t n_tiles) {
    uint64_t size = n_rows / n_tiles, n_larger = n_rows % n_tiles, in_larger = n_larger * (size + 1);
    return 1 + (place < in_larger || size == 0 ? place / (size + 1) : n_larger + (place - in_larger) / size);
}

static const SkepVector *ranks(const SkepWindowRows *rows, SkepWindowKind kind, const SkepVector *n_tiles) {
    const SkepWindowExcerpt excerpt = rows->excerpt;
    SkepVector *out = skep_vector_new(rows->arena, SKEP_PHYS_I32, excerpt.n_rows);
    uint32_t *values = out->data;
    for (uint32_t i = 0, row = excerpt.start, n_groups = 0; i < excerpt.n_rows; i++, row++) {
        uint32_t start = rows->partitions.starts[row], first_peer = rows->peers.starts[row];
        n_groups = row == start || i == 0 ? 1 : n_groups + (row == first_peer);
        values[i] = n_tiles                          ? tile_of(excerpt.n_before + row - start,
                                                               excerpt.n_before + excerpt.n_after + rows->partitions.ends[row] - start,
                                                               (uint32_t)skep_load_wide(n_tiles->data, n_tiles->phys, start))
                    : kind == SKEP_WINDOW_ROW_NUMBER ? excerpt.n_before + row - start + 1
                    : kind == SKEP_WINDOW_RANK
                        ? excerpt.n_before - excerpt.n_peers_before + first_peer - start + 1
                        : excerpt.n_groups_before + n_groups;
    }
    return out;
}

static const SkepVector *shares(const SkepWindowRows *rows, SkepWindowKind kind) {
    const SkepWindowExcerpt excerpt = rows->excerpt;
    SkepVector *out = skep_vector_new(rows->arena, SKEP_PHYS_F64, excerpt.n_rows);
    for (uint32_t i = 0, row = excerpt.start; i < excerpt.n_rows; i++, row++) {
        uint32_t start = rows->partitions.starts[row];
        uint64_t n = excerpt.n_before + excerpt.n_after + rows->partitions.ends[row] - start;
        ((double *)out->data)[i] =
            kind == SKEP_WINDOW_CUME_DIST
                ? (double)(excerpt.n_before + excerpt.n_peers_after + rows->peers.ends[row] - start) /
                      (double)n
                : (double)(excerpt.n_before - excerpt.n_peers_before + rows->peers.starts[row] - start) /
                      (double)MAX(n - 1, 1);
    }
    return out;
}

/* For each row, the nearest at or after it (or before it) whose value counts; NO_ROW if there is none. */
static uint32_t *nearest_rows(SkepArena *arena, const SkepVector *values, bool ignores_nulls,
                              bool backwards) {
    uint32_t n = values->n_rows, *nearest = skep_arena_array(arena, uint32_t, n);
    for (uint32_t i = 0, found = NO_ROW; i < n; i++) {
        uint32_t row = backwards ? i : n - 1 - i;
        nearest[row] = found = ignores_nulls && skep_vector_is_null(values, row) ? found : row;
    }
    return nearest;
}

/* Rows are numbered among the summaries before, the values, and the summaries after. */
static uint32_t *edge_rows(const SkepWindowRows *rows, SkepExtents frames, const uint32_t *nearest,
                           bool is_last) {
    uint32_t *sources = skep_arena_array(rows->arena, uint32_t, rows->n_rows);
    uint32_t n_before = rows->beyond.before ? rows->beyond.before->n_rows : 0;
    uint32_t n_after = rows->beyond.after ? rows->beyond.after->n_rows : 0;
    for (uint32_t row = 0; row < rows->n_rows; row++) {
        uint32_t start = n_before ? 0 : frames.starts[row], end = n_before + frames.ends[row] + n_after;
        uint32_t found = start < end ? nearest[is_last ? end - 1 : start] : NO_ROW;
        sources[row] = found >= start && found < end ? found : NO_ROW;
    }
    return sources;
}

static const SkepVector *with_summaries(const SkepWindowRows *rows, const SkepVector *values) {
    const SkepVector *parts[] = {rows->beyond.before, values, rows->beyond.after};
    if (!parts[0] && !parts[2])
        return values;
    return skep_vector_flatten(rows->arena,
                               skep_vector_concat(rows->arena, parts + !parts[0], 3 - !parts[0] - !parts[2]));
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
static const SkepVector *fetch(const SkepWindowRows *rows, const SkepVector *values, const uint32_t *sources,
                               const SkepVector *fallback) {
    SkepArena *arena = rows->arena;
    uint32_t n = rows->excerpt.n_rows;
    sources += rows->excerpt.start;
    fallback = skep_vector_slice(arena, fallback, rows->excerpt.start, n);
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

static bool edge_ignores_nulls(const SkepWindowCall *call, const SkepVector *const *args) {
    return call->ignores_nulls || constant_argument(call, args, 1, 0);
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
        return fetch(rows, args[0], neighbour_rows(rows, args[0], distance, call->ignores_nulls),
                     call->n_args > 2 ? args[2] : skep_vector_nulls(rows->arena, type, rows->n_rows));
    }
    case SKEP_WINDOW_FIRST_VALUE:
    case SKEP_WINDOW_LAST_VALUE: {
        bool is_last = kind == SKEP_WINDOW_LAST_VALUE;
        const SkepVector *values = with_summaries(rows, args[0]);
        const uint32_t *nearest = nearest_rows(rows->arena, values, edge_ignores_nulls(call, args), is_last);
        return fetch(rows, values, edge_rows(rows, skep_window_frames(rows, call->frame), nearest, is_last),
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
        return skep_window_aggregate(rows, call, call->n_args ? args[0] : NULL,
                                     skep_window_frames(rows, call->frame), result_type, out, error);
    if (call->function->kind == SKEP_WINDOW_NTILE && !check_tiles(rows, args[0], error))
        return false;
    return skep_builder_append(out, compute(rows, call, args, result_type), rows->arena, error);
}

const SkepType *skep_window_summary_type(const SkepWindowCall *call, const SkepType *result_type) {
    return call->aggregate ? skep_aggregate_state_type(call->aggregate,
                                                       call->n_args ? call->args[0]->type : NULL, result_type)
                           : result_type;
}

bool skep_window_summarize(const SkepWindowRows *rows, const SkepWindowCall *call,
                           const SkepVector *const *args, const SkepType *result_type, SkepBuilder *out,
                           GError **error) {
    if (call->aggregate)
        return skep_window_summarize_aggregate(
            rows, call, call->n_args ? skep_vector_flatten(rows->arena, args[0]) : NULL, result_type, out,
            error);
    bool is_last = call->function->kind == SKEP_WINDOW_LAST_VALUE;
    uint32_t row = nearest_rows(rows->arena, args[0], edge_ignores_nulls(call, args),
                                is_last)[is_last ? rows->n_rows - 1 : 0];
    return skep_builder_append(out, skep_vector_slice(rows->arena, args[0], row == NO_ROW ? 0 : row, 1),
                               rows->arena, error);
}
