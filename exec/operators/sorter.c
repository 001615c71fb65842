/* The keys of a row are a sequence of 64-bit words that sort as unsigned numbers. Rows are radix-sorted by
 * their first word, and only those that tie have their next word made. */
#include "exec/operators/sorter.h"

enum { INSERTION_ROWS = 24, MOST_RADIX_BITS = 11, STRING_WORD_BYTES = 7 };

typedef struct __attribute__((packed)) {
    uint64_t word;
    uint32_t row;
} Entry;

SkepSorter *skep_sorter_new(const SkepSortSchema *schema, SkepBudget *budget) {
    SkepSorter *sorter = g_new(SkepSorter, 1);
    *sorter =
        (SkepSorter){.schema = schema, .budget = budget, .columns = g_new(SkepBuilder *, schema->n_columns)};
    for (uint32_t c = 0; c < schema->n_columns; c++)
        sorter->columns[c] = skep_builder_new(schema->types[c], budget);
    return sorter;
}

void skep_sorter_free(SkepSorter *sorter) {
    if (!sorter)
        return;
    for (uint32_t c = 0; c < sorter->schema->n_columns; c++)
        skep_builder_free(sorter->columns[c]);
    skep_buffer_clear(&sorter->order);
    g_free(sorter->columns);
    g_free(sorter);
}

bool skep_sorter_append(SkepSorter *sorter, SkepBatch *batch, GError **error) {
    return skep_builders_append(sorter->columns, 0, sorter->schema->n_columns, batch, error);
}

uint32_t skep_sorter_count(const SkepSorter *sorter) {
    return skep_builder_vector(sorter->columns[0])->n_rows;
}

size_t skep_sorter_size(const SkepSorter *sorter) {
    size_t n_bytes = (size_t)skep_sorter_count(sorter) * SKEP_SORT_ROW_BYTES;
    for (uint32_t c = 0; c < sorter->schema->n_columns; c++)
        n_bytes += skep_builder_size(sorter->columns[c]);
    return n_bytes;
}

SkepBatch *skep_sorter_rows(const SkepSorter *sorter, SkepArena *arena) {
    return skep_builders_batch(sorter->columns, sorter->schema->n_columns, skep_sorter_count(sorter), arena);
}

static void insertion_sort(Entry *entries, size_t n) {
    for (size_t i = 1; i < n; i++) {
        Entry entry = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].word > entry.word; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

/* Stable. Each pass spends its bits on the range that the words really have. */
static void radix_sort(Entry *entries, Entry *spare, size_t n) {
    if (n <= INSERTION_ROWS) {
        insertion_sort(entries, n);
        return;
    }
    uint64_t min = entries[0].word, max = min;
    bool is_sorted = true;
    for (size_t i = 1; i < n; i++) {
        is_sorted &= entries[i].word >= max;
        min = MIN(min, entries[i].word);
        max = MAX(max, entries[i].word);
    }
    if (is_sorted)
        return;
    unsigned n_bits = MIN(g_bit_storage(n), MOST_RADIX_BITS), span_bits = g_bit_storage(max - min);
    unsigned shift = span_bits - MIN(span_bits, n_bits);
    size_t n_buckets = ((max - min) >> shift) + 1;
    uint32_t ends[(1 << MOST_RADIX_BITS) + 1];
    memset(ends, 0, (n_buckets + 1) * sizeof *ends);
    for (size_t i = 0; i < n; i++)
        ends[((entries[i].word - min) >> shift) + 1]++;
    for (size_t b = 0; b < n_buckets; b++)
        ends[b + 1] += ends[b];
    for (size_t i = 0; i < n; i++)
        spare[ends[(entries[i].word - min) >> shift]++] = entries[i];
    memcpy(entries, spare, n * sizeof *entries);
    for (size_t b = 0, start = 0; shift > 0 && b < n_buckets; start = ends[b++])
        if (ends[b] - start > 1)
            radix_sort(entries + start, spare, ends[b] - start);
}

/* Which word of the keys: word 0 of a key says whether it is NULL, and its value follows. */
typedef struct {
    uint32_t key, word;
} Place;

/* Seven bytes, then how many are left: 8 means that the string goes on. */
static uint64_t string_word(const SkepString *string, size_t offset) {
    size_t n_left = string->length - offset;
    uint64_t bytes;
    memcpy(&bytes, skep_string_bytes(string) + offset, sizeof bytes);
    return (__builtin_bswap64(bytes) & ~(UINT64_MAX >> 8 * MIN(n_left, STRING_WORD_BYTES))) |
           MIN(n_left, STRING_WORD_BYTES + 1);
}

SKEP_INLINE void fill_words(Entry *entries, size_t n, const SkepVector *column, SkepPhys phys, uint32_t word,
                            uint64_t flip) {
    for (size_t i = 0; i < n; i++) {
        size_t row = entries[i].row;
        uint64_t value;
        if (phys == SKEP_PHYS_STRING)
            value =
                string_word((const SkepString *)column->data + row, (size_t)(word - 1) * STRING_WORD_BYTES);
        else if (phys == SKEP_PHYS_I128)
            value = ((const uint64_t *)column->data)[2 * row + (word == 1)] ^ (word == 1 ? INT64_MIN : 0);
        else if (phys == SKEP_PHYS_F64)
            value = skep_double_as_ordered(((const double *)column->data)[row]) ^ INT64_MIN;
        else
            value = skep_load(column->data, phys, row) ^ INT64_MIN;
        entries[i].word = value ^ flip;
    }
}

static int compare_nested(gconstpointer a, gconstpointer b, gpointer column) {
    return skep_row_order(column, ((const Entry *)a)->row, column, ((const Entry *)b)->row);
}

/* A nested value's word is its rank. */
static void rank_nested(Entry *entries, size_t n, const SkepVector *column, uint64_t flip) {
    g_qsort_with_data(entries, (int)n, sizeof *entries, compare_nested, (void *)column);
    for (size_t i = 0, rank = 0; i < n; i++) {
        rank += i > 0 && compare_nested(&entries[i - 1], &entries[i], (void *)column) != 0;
        entries[i].word = rank ^ flip;
    }
}

static const SkepVector *key_column(const SkepSorter *sorter, uint32_t key) {
    return skep_builder_vector(sorter->columns[sorter->schema->key_columns[key]]);
}

static void make_words(const SkepSorter *sorter, Entry *entries, size_t n, Place place) {
    const SkepVector *column = key_column(sorter, place.key);
    SkepDirection direction = sorter->schema->directions[place.key];
    uint64_t flip = direction.descending ? UINT64_MAX : 0;
    if (place.word == 0) {
        for (size_t i = 0; i < n; i++)
            entries[i].word = skep_vector_is_null(column, entries[i].row) != direction.nulls_first;
    } else if (column->phys >= SKEP_PHYS_LIST) {
        rank_nested(entries, n, column, flip);
    } else if (column->phys == SKEP_PHYS_STRING) {
        fill_words(entries, n, column, SKEP_PHYS_STRING, place.word, flip);
    } else if (column->phys == SKEP_PHYS_I128) {
        fill_words(entries, n, column, SKEP_PHYS_I128, place.word, flip);
    } else if (column->phys == SKEP_PHYS_F64) {
        fill_words(entries, n, column, SKEP_PHYS_F64, place.word, flip);
    } else {
        SKEP_WITH_WIDTH(column->phys, width, fill_words(entries, n, column, width, place.word, flip));
    }
}

static Place first_place(const SkepSorter *sorter, uint32_t key) {
    return (Place){key, key < sorter->schema->n_keys && !key_column(sorter, key)->valid};
}

/* What decides between the rows that tie with `row` at `place`. */
static Place next_place(const SkepSorter *sorter, Place place, uint32_t row) {
    const SkepVector *column = key_column(sorter, place.key);
    bool goes_on;
    if (place.word == 0)
        goes_on = !skep_vector_is_null(column, row);
    else if (column->phys == SKEP_PHYS_STRING)
        goes_on = ((const SkepString *)column->data)[row].length > (size_t)place.word * STRING_WORD_BYTES;
    else
        goes_on = column->phys == SKEP_PHYS_I128 && place.word == 1;
    return goes_on ? (Place){place.key, place.word + 1} : first_place(sorter, place.key + 1);
}

/* Loops on a run of ties that holds most of the rows and recurses on the others, so long keys need little
 * stack. */
static void sort_from(const SkepSorter *sorter, Entry *entries, Entry *spare, size_t n, Place place) {
    while (n > 1 && place.key < sorter->schema->n_keys) {
        make_words(sorter, entries, n, place);
        radix_sort(entries, spare, n);
        size_t major_start = 0, major_n = 0;
        for (size_t start = 0, end; start < n; start = end) {
            for (end = start + 1; end < n && entries[end].word == entries[start].word;)
                end++;
            if (end - start > n / 2) {
                major_start = start;
                major_n = end - start;
            } else if (end - start > 1) {
                sort_from(sorter, entries + start, spare, end - start,
                          next_place(sorter, place, entries[start].row));
            }
        }
        entries += major_start;
        n = major_n;
        place = next_place(sorter, place, entries[0].row);
    }
}

bool skep_sorter_sort(SkepSorter *sorter, SkepSelection *order, GError **error) {
    uint32_t n = skep_sorter_count(sorter);
    g_auto(SkepBuffer) buffer = {0};
    if (!skep_buffer_reserve(&buffer, sorter->budget, (size_t)n * 2 * sizeof(Entry), error) ||
        !skep_buffer_reserve(&sorter->order, sorter->budget, n * sizeof(uint32_t), error))
        return false;
    Entry *entries = buffer.data;
    uint32_t *rows = sorter->order.data;
    for (uint32_t i = 0; i < n; i++)
        entries[i].row = i;
    sort_from(sorter, entries, entries + n, n, first_place(sorter, 0));
    for (uint32_t i = 0; i < n; i++)
        rows[i] = entries[i].row;
    *order = (SkepSelection){.rows = rows, .n_rows = n};
    return true;
}
