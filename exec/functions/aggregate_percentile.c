/* Percentiles and histograms. Each keeps its group's values and works on them at the end, so no percentile
 * depends on how the rows were shared between threads. The input is a STRUCT of the value and the parameters.
 */
#include "common/compare.h"
#include "common/list.h"
#include "exec/functions/aggregate_family.h"
#include "exec/functions/value_lists.h"

#include <math.h>

/* A group's values are in chunks that double in size, up to a limit. */
enum { FIRST_CHUNK_VALUES = 2, MAX_CHUNK_VALUES = 4096, MIN_NARROWED_VALUES = 4096, N_PROBES = 1024 };

typedef struct Chunk {
    struct Chunk *previous;
    uint32_t capacity;
    double values[];
} Chunk;

typedef struct {
    Chunk *last;
    uint32_t n_free, length; /* in the last chunk; in all */
    uint32_t parameter;      /* its row of the parameters, counted from 1; 0 until it has one */
} Group;

static size_t state_size(const SkepType *input_type G_GNUC_UNUSED) {
    return sizeof(Group);
}

static bool check_room(const Group *group, uint32_t n_values, GError **error) {
    return (uint64_t)group->length + n_values <= UINT32_MAX - MAX_CHUNK_VALUES ||
           skep_fail(error, SKEP_ERROR_LIMIT, "A group has too many values for a percentile");
}

static bool add_chunk(Group *group, SkepHeap *heap, GError **error) {
    uint32_t capacity = CLAMP(group->length, FIRST_CHUNK_VALUES, MAX_CHUNK_VALUES);
    if (!check_room(group, capacity, error))
        return false;
    Chunk *chunk = skep_heap_alloc(heap, sizeof *chunk + capacity * sizeof(double), _Alignof(Chunk), error);
    if (!chunk)
        return false;
    *chunk = (Chunk){group->last, capacity};
    group->last = chunk;
    group->n_free = capacity;
    return true;
}

SKEP_INLINE bool add_values(Group *group, const double *values, uint32_t n_values, SkepHeap *heap,
                            GError **error) {
    while (n_values > 0) {
        if (group->n_free == 0 && !add_chunk(group, heap, error))
            return false;
        uint32_t n = n_values == 1 ? 1 : MIN(n_values, group->n_free);
        memcpy(group->last->values + group->last->capacity - group->n_free, values, n * sizeof *values);
        group->n_free -= n;
        group->length += n;
        values += n;
        n_values -= n;
    }
    return true;
}

SKEP_INLINE uint32_t chunk_length(const Group *group, const Chunk *chunk) {
    return chunk->capacity - (chunk == group->last ? group->n_free : 0);
}

static void copy_values(const Group *group, double *out) {
    out += group->length;
    for (const Chunk *chunk = group->last; chunk; chunk = chunk->previous)
        out =
            memcpy(out - chunk_length(group, chunk), chunk->values, chunk_length(group, chunk) * sizeof *out);
}

/* Each group's values as an ARRAY, in the order they came. */
static const SkepVector *values_of(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                   SkepArena *arena) {
    const Group *states = accumulator->states.data;
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, groups->n_rows);
    uint32_t n_values = 0;
    for (uint32_t i = 0; i < groups->n_rows; i++) {
        spans[i] = (SkepSpan){n_values, states[groups->rows[i]].length};
        n_values += spans[i].length;
    }
    SkepVector *values = skep_vector_new(arena, SKEP_PHYS_F64, n_values);
    for (uint32_t i = 0; i < groups->n_rows; i++)
        copy_values(&states[groups->rows[i]], (double *)values->data + spans[i].start);
    return skep_list_new(arena, groups->n_rows, spans, NULL, values, NULL);
}

static const SkepType *array_of(const SkepType *element) {
    return skep_type_nested(SKEP_TYPE_ARRAY, 1, &element, NULL);
}

static bool wants_number(const SkepSignature *signature, uint32_t arg, const SkepType *type, bool whole,
                         GError **error) {
    return (whole ? skep_type_is_integral(type) : skep_type_is_numeric(type)) ||
           type->kind == SKEP_TYPE_VOID ||
           skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE, "Argument %u of %s must be %s, not %s", arg + 1,
                     signature->name, whole ? "an integer" : "a number", type->name);
}

static bool resolve_fractions(SkepSignature *signature, GError **error) {
    const SkepType *real = skep_type(SKEP_TYPE_DOUBLE), *fractions = signature->args[1];
    bool is_array = fractions->kind == SKEP_TYPE_ARRAY;
    if (signature->args[0]->kind != SKEP_TYPE_TIMESTAMP &&
        !wants_number(signature, 0, signature->args[0], false, error))
        return false;
    signature->args[0] = real;
    signature->args[1] = signature->result = is_array ? array_of(real) : real;
    bool is_text_array = is_array && skep_type_is_text(fractions->children[0]); /* as array() is */
    return (is_text_array ||
            wants_number(signature, 1, is_array ? fractions->children[0] : fractions, false, error)) &&
           (signature->n_args < 3 || wants_number(signature, 2, signature->args[2], true, error));
}

static bool resolve_percentile(SkepSignature *signature, GError **error) {
    return wants_number(signature, 0, signature->args[0], true, error) && resolve_fractions(signature, error);
}

static bool resolve_histogram(SkepSignature *signature, GError **error) {
    const SkepType *real = skep_type(SKEP_TYPE_DOUBLE), *bins = signature->args[1];
    if (!skep_aggregate_wants_double(signature, error) || !wants_number(signature, 1, bins, true, error))
        return false;
    signature->result = array_of(
        skep_type_nested(SKEP_TYPE_STRUCT, 2, (const SkepType *[]){real, real}, (const char *[]){"x", "y"}));
    return true;
}

static const SkepType *state_type(const SkepType *input_type, const SkepType *result_type G_GNUC_UNUSED) {
    const SkepType *fields[] = {array_of(input_type->children[0]), input_type->children[1]};
    return skep_type_nested(SKEP_TYPE_STRUCT, 2, fields, (const char *[]){"values", "parameter"});
}

/* Keeps each group's first parameter that is not NULL. */
static bool note_parameters(SkepAccumulator *accumulator, const uint32_t *groups,
                            const SkepVector *parameters, SkepArena *arena, GError **error) {
    const SkepType *const *types = accumulator->input_type->children;
    SkepValueLists *lists = skep_value_lists(accumulator, types[0], false);
    if (!lists->parameters)
        lists->parameters = skep_builder_new(types[1], accumulator->heap.budget);
    Group *states = accumulator->states.data;
    uint32_t n_before = skep_builder_vector(lists->parameters)->n_rows, n_new = 0;
    uint32_t *rows = skep_arena_array(arena, uint32_t, parameters->n_rows);
    for (uint32_t i = 0; i < parameters->n_rows; i++) {
        if (states[groups[i]].parameter == 0 && !skep_vector_is_null(parameters, i)) {
            rows[n_new++] = i;
            states[groups[i]].parameter = n_before + n_new;
        }
    }
    SkepSelection firsts = {.rows = rows, .n_rows = n_new};
    return n_new == 0 ||
           skep_builder_append(lists->parameters, skep_vector_take(arena, parameters, &firsts), arena, error);
}

static const SkepVector *parameters_of(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                       SkepArena *arena) {
    const Group *states = accumulator->states.data;
    uint32_t n = groups->n_rows, *rows = skep_arena_array(arena, uint32_t, n);
    uint64_t *valid = skep_bits_new(arena, n, false);
    bool has_any = false;
    for (uint32_t i = 0; i < n; i++) {
        uint32_t parameter = states[groups->rows[i]].parameter;
        rows[i] = MAX(parameter, 1) - 1;
        valid[i / 64] |= (uint64_t)(parameter > 0) << i % 64;
        has_any |= parameter > 0;
    }
    if (!has_any)
        return skep_vector_flatten(arena, skep_vector_nulls(arena, accumulator->input_type->children[1], n));
    const SkepVector *all = skep_builder_vector(accumulator->values->parameters);
    return skep_vector_mask(arena, skep_vector_take(arena, all, &(SkepSelection){.rows = rows, .n_rows = n}),
                            valid);
}

static bool update(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                   SkepArena *arena, GError **error) {
    const SkepVector *values =
        skep_vector_flatten(arena, skep_vector_mask(arena, input->children[0], input->valid));
    Group *states = accumulator->states.data;
    bool by_masks = grouping->n_masks && !values->valid;
    for (uint32_t m = 0; by_masks && m < grouping->n_masks; m++) {
        SkepSelection rows = skep_selection_from_mask(
            arena, skep_bits_copy(arena, grouping->masks[m], values->n_rows), values->n_rows);
        if (!add_values(&states[grouping->mask_groups[m]], skep_vector_take(arena, values, &rows)->data,
                        rows.n_rows, &accumulator->heap, error))
            return false;
    }
    for (uint32_t i = 0; !by_masks && i < values->n_rows; i++)
        if ((!values->valid || skep_bit_get(values->valid, i)) &&
            !add_values(&states[grouping->groups[i]], (const double *)values->data + i, 1, &accumulator->heap,
                        error))
            return false;
    return note_parameters(accumulator, grouping->groups, input->children[1], arena, error);
}

static bool merge(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                  SkepArena *arena, GError **error) {
    const SkepVector *lists = input->children[0];
    const double *values = skep_vector_flatten(arena, lists->children[0])->data;
    Group *states = accumulator->states.data;
    for (uint32_t i = 0; i < lists->n_rows; i++) {
        SkepSpan span = ((const SkepSpan *)lists->data)[i];
        if (!skep_vector_is_null(lists, i) && !add_values(&states[grouping->groups[i]], values + span.start,
                                                          span.length, &accumulator->heap, error))
            return false;
    }
    return note_parameters(accumulator, grouping->groups, input->children[1], arena, error);
}

static bool adopt(SkepAccumulator *accumulator, const SkepGrouping *grouping, SkepAccumulator *other,
                  SkepArena *arena, GError **error) {
    skep_heap_adopt(&accumulator->heap, &other->heap);
    for (uint32_t i = 0; i < grouping->n_rows; i++) {
        Group *group = (Group *)accumulator->states.data + grouping->groups[i];
        const Group *added = (const Group *)other->states.data + i;
        if (!check_room(group, added->length, error))
            return false;
        if (!added->last)
            continue;
        Chunk *first = added->last;
        while (first->previous)
            first = first->previous;
        if ((first->previous = group->last))
            group->last->capacity -= group->n_free;
        *group = (Group){added->last, added->n_free, group->length + added->length, group->parameter};
    }
    SkepSelection all = skep_selection_range(arena, 0, grouping->n_rows);
    return note_parameters(accumulator, grouping->groups, parameters_of(other, &all, arena), arena, error);
}

static SkepVector *with_children(SkepVector *parent, const SkepVector *first, const SkepVector *second,
                                 SkepArena *arena) {
    parent->n_children = second ? 2 : 1;
    parent->children = skep_arena_copy(arena, (const SkepVector *[]){first, second}, 2 * sizeof(void *));
    return parent;
}

static const SkepVector *export(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, GError **error G_GNUC_UNUSED) {
    return with_children(skep_vector_new(arena, SKEP_PHYS_STRUCT, groups->n_rows),
                         values_of(accumulator, groups, arena), parameters_of(accumulator, groups, arena),
                         arena);
}

/* One group's values, which may be rearranged. */
typedef struct {
    double *values;
    size_t n;
} Sample;

SKEP_INLINE bool is_less(double a, double b) {
    return skep_double_as_ordered(a) < skep_double_as_ordered(b);
}

/* The value that sorting would put at `rank`, by quickselect. The pivots are pseudo-random, and three-way. */
static double select_rank(Sample sample, size_t rank) {
    for (uint64_t state = sample.n;;) {
        state = state * 6364136223846793005 + 1442695040888963407;
        double *values = sample.values, pivot = values[(state >> 32) * sample.n >> 32];
        size_t n_less = 0, n_equal = 0;
        for (size_t i = 0; i < sample.n; i++) {
            double value = values[i];
            values[i] = values[n_less];
            values[n_less] = value;
            n_less += is_less(value, pivot);
        }
        if (rank < n_less) {
            sample.n = n_less;
            continue;
        }
        for (size_t i = n_less; i < sample.n; i++) {
            double value = values[i];
            values[i] = values[n_less + n_equal];
            values[n_less + n_equal] = value;
            n_equal += !is_less(pivot, value);
        }
        if (rank < n_less + n_equal)
            return pivot;
        rank -= n_less + n_equal;
        sample = (Sample){values + n_less + n_equal, sample.n - n_less - n_equal};
    }
}

/* Marks each value in [low, high], and counts those below. */
SKEP_INLINE void bracket_body(const double *values, size_t n, int64_t low, int64_t high,
                              int8_t *restrict is_inside, size_t *n_below) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        int64_t value = skep_double_as_ordered(values[i]);
        count += value < low;
        is_inside[i] = (int8_t)((value >= low) & (value <= high));
    }
    *n_below += count;
}
SKEP_DEFINE_KERNEL(bracket,
                   (const double *values, size_t n, int64_t low, int64_t high, int8_t *restrict is_inside,
                    size_t *n_below),
                   (values, n, low, high, is_inside, n_below))

static Sample whole(const Group *group, double *room) {
    copy_values(group, room);
    return (Sample){room, group->length};
}

/* Evenly spaced. */
static void take_probes(const Group *group, double *probes) {
    const Chunk *chunk = group->last;
    for (size_t i = 0, at = 0; i < N_PROBES; i++, at += group->length / N_PROBES) {
        for (; at >= chunk_length(group, chunk); chunk = chunk->previous)
            at -= chunk_length(group, chunk);
        probes[i] = chunk->values[at];
    }
}

/* After Floyd and Rivest: two probes that nearly always lie on either side of `*rank` and the next leave few
 * values to select from. Those are copied to `room`, and the rank becomes one among them. */
static Sample narrow(const Group *group, size_t *rank, double *room) {
    if (group->length < MIN_NARROWED_VALUES)
        return whole(group, room);
    double probes[N_PROBES], share = (double)*rank / group->length;
    take_probes(group, probes);
    double margin = 4 * sqrt(N_PROBES * share * (1 - share)) + 2, below = share * N_PROBES - margin,
           above = share * N_PROBES + margin;
    int64_t low = below < 0 ? INT64_MIN
                            : skep_double_as_ordered(select_rank((Sample){probes, N_PROBES}, (size_t)below));
    int64_t high = above >= N_PROBES
                       ? INT64_MAX
                       : skep_double_as_ordered(select_rank((Sample){probes, N_PROBES}, (size_t)above));
    size_t n_below = 0, n_inside = 0;
    for (const Chunk *chunk = group->last; chunk; chunk = chunk->previous) {
        int8_t is_inside[MAX_CHUNK_VALUES + SKEP_PADDING_BYTES];
        uint64_t mask[(MAX_CHUNK_VALUES + SKEP_PADDING_BYTES) / 64];
        uint32_t rows[MAX_CHUNK_VALUES + SKEP_PADDING_BYTES], n = chunk_length(group, chunk);
        bracket(chunk->values, n, low, high, is_inside, &n_below);
        skep_bits_from_bytes(mask, is_inside, n);
        for (uint32_t i = 0, n_rows = skep_bits_to_rows(mask, n, rows); i < n_rows; i++)
            room[n_inside++] = chunk->values[rows[i]];
    }
    if (*rank < n_below || MIN(*rank + 2, group->length) > n_below + n_inside)
        return whole(group, room);
    *rank -= n_below;
    return (Sample){room, n_inside};
}

/* `room` can hold the group's values, of which there are some. */
typedef double (*Picker)(const Group *group, double fraction, double *room);

static double find_rank(const Group *group, size_t rank, double *room) {
    Sample sample = narrow(group, &rank, room);
    return select_rank(sample, rank);
}

static double continuous(const Group *group, double fraction, double *room) {
    double position = fraction * (group->length - 1), below = floor(position), above = ceil(position);
    size_t rank = (size_t)below;
    Sample sample = narrow(group, &rank, room);
    double low = select_rank(sample, rank), high = below == above ? low : select_rank(sample, rank + 1);
    return low == high ? low : (above - position) * low + (position - below) * high;
}

static double discrete(const Group *group, double fraction, double *room) {
    return find_rank(group, (size_t)ceil(fraction * (group->length - 1)), room);
}

/* What Hive reads off its histogram when that has a bin for each distinct value. */
static double from_histogram(const Group *group, double fraction, double *room) {
    double value = find_rank(group, (size_t)MAX(ceil(fraction * group->length), 1) - 1, room);
    double before = -INFINITY, n_before = 0, n_equal = 0;
    for (const Chunk *chunk = group->last; chunk; chunk = chunk->previous) {
        for (const double *at = chunk->values, *end = at + chunk_length(group, chunk); at < end; at++) {
            before = *at < value ? MAX(before, *at) : before;
            n_before += *at < value;
            n_equal += *at == value;
        }
    }
    return n_before == 0 ? value
                         : before + (fraction * group->length - n_before) * (value - before) / n_equal;
}

static const SkepVector *finish(const SkepAccumulator *accumulator, const SkepSelection *groups, Picker pick,
                                SkepArena *arena, GError **error) {
    const SkepVector *parameters = parameters_of(accumulator, groups, arena);
    bool is_array = parameters->phys == SKEP_PHYS_LIST;
    parameters = is_array ? skep_vector_pack_list(arena, parameters) : parameters;
    const SkepVector *fractions = is_array ? parameters->children[0] : parameters;
    const Group *states = accumulator->states.data;
    uint32_t longest = 0;
    for (uint32_t i = 0; i < groups->n_rows; i++)
        longest = MAX(longest, states[groups->rows[i]].length);
    double *room = skep_arena_array(arena, double, longest);
    SkepVector *picked = skep_vector_new(arena, SKEP_PHYS_F64, fractions->n_rows);
    memset(picked->data, 0, fractions->n_rows * sizeof(double));
    uint64_t *valid = skep_bits_new(arena, groups->n_rows, false);
    for (uint32_t i = 0; i < groups->n_rows; i++) {
        if (skep_vector_is_null(parameters, i))
            continue;
        const Group *group = &states[groups->rows[i]];
        valid[i / 64] |= (uint64_t)(group->length > 0) << i % 64;
        SkepSpan span = is_array ? ((const SkepSpan *)parameters->data)[i] : (SkepSpan){i, 1};
        for (uint32_t f = span.start; f < span.start + span.length; f++) {
            SkepValue fraction = skep_vector_value(fractions, f);
            if (fraction.is_null || !(fraction.real >= 0 && fraction.real <= 1)) {
                skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS,
                               "A fraction given to %s is not between 0 and 1", accumulator->function->name);
                return NULL;
            }
            ((double *)picked->data)[f] = group->length ? pick(group, fraction.real, room) : 0;
        }
    }
    return skep_vector_mask(
        arena, is_array ? with_children(skep_vector_alias(arena, parameters), picked, NULL, arena) : picked,
        valid);
}

static const SkepVector *finish_continuous(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                           SkepArena *arena, GError **error) {
    return finish(accumulator, groups, continuous, arena, error);
}

static const SkepVector *finish_discrete(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                         SkepArena *arena, GError **error) {
    return finish(accumulator, groups, discrete, arena, error);
}

static const SkepVector *finish_approximate(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                            SkepArena *arena, GError **error) {
    return finish(accumulator, groups, from_histogram, arena, error);
}

static Sample sample_of(const SkepVector *lists, uint32_t row) {
    SkepSpan span = ((const SkepSpan *)lists->data)[row];
    return (Sample){(double *)lists->children[0]->data + span.start, span.length};
}

/* Ben-Haim and Tom-Tov's histogram: each value is a new bin, and then the two nearest bins merge. The centres
 * overwrite the values that have been read. Returns the number of bins. */
static size_t make_bins(Sample sample, size_t most_bins, double *counts) {
    double *centres = sample.values;
    size_t n = 0;
    for (size_t i = 0; i < sample.n; i++) {
        double value = sample.values[i];
        size_t at = 0;
        while (at < n && centres[at] < value)
            at++;
        if (at < n && centres[at] == value) {
            counts[at]++;
            continue;
        }
        memmove(centres + at + 1, centres + at, (n - at) * sizeof *centres);
        memmove(counts + at + 1, counts + at, (n - at) * sizeof *counts);
        centres[at] = value;
        counts[at] = 1;
        if (++n <= most_bins)
            continue;
        at = 0;
        for (size_t b = 1; b + 1 < n; b++)
            at = centres[b + 1] - centres[b] < centres[at + 1] - centres[at] ? b : at;
        double count = counts[at] + counts[at + 1];
        centres[at + 1] = centres[at] * (counts[at] / count) + centres[at + 1] / count * counts[at + 1];
        counts[at + 1] = count;
        n--;
        memmove(centres + at, centres + at + 1, (n - at) * sizeof *centres);
        memmove(counts + at, counts + at + 1, (n - at) * sizeof *counts);
    }
    return n;
}

static const SkepVector *finish_histogram(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                          SkepArena *arena, GError **error) {
    const SkepVector *parameters = parameters_of(accumulator, groups, arena);
    const SkepVector *lists = values_of(accumulator, groups, arena), *centres = lists->children[0];
    SkepVector *counts = skep_vector_new(arena, SKEP_PHYS_F64, centres->n_rows),
               *out = skep_vector_alias(arena, lists);
    uint64_t *valid = skep_bits_new(arena, groups->n_rows, false);
    for (uint32_t i = 0; i < groups->n_rows; i++) {
        SkepSpan *span = (SkepSpan *)out->data + i;
        SkepValue most_bins = skep_vector_value(parameters, i);
        if (!most_bins.is_null && most_bins.real < 2) {
            skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "histogram_numeric needs at least 2 bins");
            return NULL;
        }
        span->length = most_bins.is_null ? 0
                                         : make_bins(sample_of(lists, i), (size_t)most_bins.real,
                                                     (double *)counts->data + span->start);
        valid[i / 64] |= (uint64_t)(span->length > 0) << i % 64;
    }
    out->valid = valid;
    return with_children(
        out, with_children(skep_vector_new(arena, SKEP_PHYS_STRUCT, centres->n_rows), centres, counts, arena),
        NULL, arena);
}

// clang-format off
#define KERNELS .min_args = 2, .state_type = state_type, .state_size = state_size, .update = update, \
    .merge = merge, .adopt = adopt, .export = export
const SkepAggregateFunction skep_percentile_aggregates[] = {
    {.name = "percentile", KERNELS, .max_args = 2, .resolve = resolve_percentile, .finish = finish_continuous,
     .usage = "percentile(x, p)", .summary = "The exact percentile of integers, for a fraction p or an array of them.",
     .example = "percentile(4, 0.5)", .result = "4.0"},
    {.name = "percentile_cont", KERNELS, .max_args = 2, .resolve = resolve_fractions, .finish = finish_continuous,
     .usage = "percentile_cont(x, p)", .summary = "The percentile, interpolated between the two nearest values.",
     .example = "percentile_cont(1.5, 0.5)", .result = "1.5"},
    {.name = "percentile_disc", KERNELS, .max_args = 2, .resolve = resolve_fractions, .finish = finish_discrete,
     .usage = "percentile_disc(x, p)", .summary = "The least value that is not below percentile_cont.",
     .example = "percentile_disc(1.5, 0.5)", .result = "1.5"},
    {.name = "percentile_approx", KERNELS, .max_args = 3, .resolve = resolve_fractions, .finish = finish_approximate,
     .usage = "percentile_approx(x, p[, bins])",
     .summary = "The percentile that Hive estimates when it has a bin for every value; bins is ignored.",
     .example = "percentile_approx(1.5, 0.5)", .result = "1.5"},
    {.name = "histogram_numeric", KERNELS, .max_args = 2, .resolve = resolve_histogram, .finish = finish_histogram,
     .usage = "histogram_numeric(x, bins)", .summary = "The centres and heights of a histogram of x.",
     .example = "histogram_numeric(1.5, 2)", .result = "[{\"x\":1.5,\"y\":1.0}]"},
    {0},
};
// clang-format on
