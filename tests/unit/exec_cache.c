/* Chunks give back what they were given, segments pass between workers, and the ledger neither overfills nor
 * thrashes. */
#include "exec/cache/column_cache.h"
#include "exec/cache/ledger.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <unistd.h>

#define WINDOW_ROWS 1000
#define N_WINDOWS 12
#define MEGABYTE ((size_t)1 << 20)

/* Strings of mixed lengths, drawn from `n_values`, with some NULLs. */
static const SkepVector *random_strings(SkepArena *arena, GRand *random, int n_values) {
    SkepValue *values = skep_arena_new0(arena, SkepValue, WINDOW_ROWS);
    for (int row = 0; row < WINDOW_ROWS; row++) {
        int number = g_rand_int_range(random, 0, n_values);
        const char *text = skep_arena_printf(arena, "%0*d", number % 30, number);
        values[row] = (SkepValue){.is_null = row % 11 == 3, .bytes = text, .length = (uint32_t)strlen(text)};
    }
    return skep_vector_from_values(arena, skep_type(SKEP_TYPE_STRING), values, WINDOW_ROWS);
}

static const SkepVector *random_codes(SkepArena *arena, GRand *random, const SkepVector *dictionary,
                                      uint64_t id) {
    SkepVector *codes = skep_vector_new(arena, SKEP_PHYS_I32, WINDOW_ROWS);
    uint64_t *valid = skep_bits_new(arena, WINDOW_ROWS, true);
    for (int row = 0; row < WINDOW_ROWS; row++)
        ((int32_t *)codes->data)[row] = g_rand_int_range(random, 0, 100);
    skep_bit_clear(valid, 6);
    ((int32_t *)codes->data)[6] = 200; /* would be negative in the 8 bits that the others need */
    codes->valid = valid;
    return skep_vector_encode(arena, codes, dictionary, id);
}

static bool same_strings(SkepArena *arena, const SkepVector *a, const SkepVector *b) {
    a = skep_vector_flatten(arena, a);
    b = skep_vector_flatten(arena, b);
    bool same = a->n_rows == b->n_rows;
    for (uint32_t row = 0; same && row < a->n_rows; row++) {
        SkepValue x = skep_vector_value(a, row), y = skep_vector_value(b, row);
        same = x.is_null == y.is_null &&
               (x.is_null || skep_value_compare(skep_type(SKEP_TYPE_STRING), &x, &y) == 0);
    }
    return same;
}

static void chunks_keep_windows_of_every_shape(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    SkepBudget budget = {.limit_bytes = 64 * MEGABYTE};
    g_autoptr(SkepChunkWriter) writer = skep_chunk_writer_new(&budget);
    for (int round = 0; round < 2; round++) {
        SkepVector *dictionary = skep_vector_alias(arena, random_strings(arena, random, 5000));
        dictionary->valid = NULL;
        uint64_t id = skep_dictionary_id_new();
        const SkepVector *windows[N_WINDOWS];
        for (int w = 0; w < N_WINDOWS; w++) {
            windows[w] = w == 0       ? skep_vector_nulls(arena, skep_type(SKEP_TYPE_STRING), WINDOW_ROWS)
                         : w % 3 == 0 ? random_codes(arena, random, dictionary, id)
                                      : random_strings(arena, random, w < 3 ? 20 : 1000000);
            CU_ASSERT_TRUE_FATAL(skep_chunk_writer_append(writer, windows[w], arena));
        }
        SkepChunkReader reader = {
            skep_chunk_writer_finish(writer, &(SkepBadValues){.count = 3, .example = "x"}, arena),
            .dictionary_arena = arena};
        CU_ASSERT_TRUE(reader.chunk->n_rows == (uint64_t)N_WINDOWS * WINDOW_ROWS &&
                       reader.chunk->bad_values.count == 3);
        SkepSelection some = {.rows = (uint32_t[32]){999, 3, 6, 6, 0}, .n_rows = 5};
        for (int w = 0; w < N_WINDOWS; w++) {
            CU_ASSERT_TRUE(same_strings(arena, skep_chunk_read(&reader, w, NULL, arena), windows[w]));
            CU_ASSERT_TRUE(same_strings(arena, skep_chunk_read(&reader, w, &some, arena),
                                        skep_vector_take(arena, windows[w], &some)));
        }
        CU_ASSERT_EQUAL(skep_chunk_read(&reader, 1, NULL, arena)->shape, SKEP_SHAPE_DICTIONARY);
        CU_ASSERT_EQUAL(skep_chunk_read(&reader, N_WINDOWS - 1, NULL, arena)->shape, SKEP_SHAPE_FLAT);
    }
}

static void a_chunk_that_outgrows_the_budget_is_given_up(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    SkepBudget budget = {.limit_bytes = 200000};
    SkepChunkWriter *writer = skep_chunk_writer_new(&budget);
    int n_windows = 0;
    while (n_windows < 100 && skep_chunk_writer_append(writer, random_strings(arena, random, 1000000), arena))
        n_windows++;
    skep_chunk_writer_free(writer);
    CU_ASSERT_TRUE(n_windows < 100 && budget.used_bytes == 0);
}

static void keep_segment(uint64_t id, int fd, G_GNUC_UNUSED size_t n_bytes, void *handle) {
    *(SkepSegmentHandle *)handle = (SkepSegmentHandle){id, dup(fd)};
}

static void a_segment_outlives_its_publisher(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    SkepBudget budget = {.limit_bytes = 64 * MEGABYTE};
    g_autoptr(SkepChunkWriter) writer = skep_chunk_writer_new(&budget);
    const SkepVector *window = random_strings(arena, random, 50);
    skep_chunk_writer_append(writer, window, arena);
    const SkepChunk *chunk = skep_chunk_writer_finish(writer, &(SkepBadValues){0}, arena);
    SkepChunkKey kept = {{1, 2}, 3, 4}, refused = {{1, 2}, 3, 5};
    SkepSegmentHandle handle = {0, -1};
    SkepColumnCache *publisher = skep_column_cache_new(keep_segment, &handle);
    skep_column_cache_set_room(publisher, MEGABYTE);
    skep_column_cache_add(publisher, &kept, chunk);
    skep_column_cache_set_room(publisher, 0);
    skep_column_cache_add(publisher, &refused, chunk);
    skep_column_cache_free(publisher);
    CU_ASSERT_EQUAL(pwrite(handle.fd, "x", 1, 0), -1);

    g_autoptr(SkepColumnCache) cache = skep_column_cache_new(keep_segment, NULL);
    skep_column_cache_map(cache, handle.id, handle.fd);
    close(handle.fd);
    SkepChunkReader reader = {skep_column_cache_find(cache, &kept), .dictionary_arena = arena};
    CU_ASSERT_PTR_NOT_NULL_FATAL(reader.chunk);
    CU_ASSERT_TRUE(same_strings(arena, skep_chunk_read(&reader, 0, NULL, arena), window));
    CU_ASSERT_PTR_NULL(skep_column_cache_find(cache, &refused));
    skep_column_cache_drop(cache, handle.id);
    CU_ASSERT_PTR_NULL(skep_column_cache_find(cache, &kept));
}

/* Plays a worker's query that reads one megabyte, `id`. Returns whether that was in the cache. */
static bool read_through(SkepLedger *ledger, SkepPins *pins, bool *cached, uint64_t id, int64_t now_micros) {
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    skep_ledger_unpin_evicted(ledger, pins, ids);
    for (uint32_t i = 0; i < ids->len; i++)
        cached[g_array_index(ids, uint64_t, i)] = false;
    bool hit = cached[id];
    if (!hit && skep_ledger_room(ledger) >= MEGABYTE)
        cached[id] =
            skep_ledger_publish(ledger, pins, (SkepSegmentHandle){id, open("/dev/null", O_RDONLY)}, MEGABYTE);
    g_array_append_val(g_array_set_size(ids, 0), id);
    skep_ledger_record_use(ledger, ids, cached[id] ? 0 : MEGABYTE, now_micros);
    return hit;
}

static int count_hits(SkepLedger *ledger, SkepPins *pins, bool *cached, uint64_t first, uint64_t end,
                      int64_t now) {
    int n_hits = 0;
    for (uint64_t id = first; id < end; id++)
        n_hits += read_through(ledger, pins, cached, id, now);
    return n_hits;
}

static void a_large_working_set_does_not_thrash_and_a_new_one_gets_in(void) {
    g_autoptr(SkepLedger) ledger = skep_ledger_new(10 * MEGABYTE);
    SkepPins pins = {0};
    bool cached[40] = {0};
    for (int round = 0; round < 5; round++)
        CU_ASSERT_EQUAL(count_hits(ledger, &pins, cached, 0, 20, 0), round ? 10 : 0);
    for (int round = 0; round < 8; round++)
        count_hits(ledger, &pins, cached, 20, 25, 0);
    CU_ASSERT_EQUAL(count_hits(ledger, &pins, cached, 20, 25, 0), 5);
    for (int round = 0; round < 2; round++)
        count_hits(ledger, &pins, cached, 30, 31, G_TIME_SPAN_HOUR);
    CU_ASSERT_EQUAL(count_hits(ledger, &pins, cached, 30, 31, G_TIME_SPAN_HOUR), 1);
    skep_ledger_leave(ledger, &pins);
}

static void a_pinned_segment_counts_until_it_is_dropped(void) {
    g_autoptr(SkepLedger) ledger = skep_ledger_new(MEGABYTE);
    g_autoptr(GArray) handles = g_array_new(FALSE, FALSE, sizeof(SkepSegmentHandle));
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    SkepPins publisher = {0}, reader = {0};
    CU_ASSERT_TRUE(skep_ledger_publish(ledger, &publisher,
                                       (SkepSegmentHandle){1, open("/dev/null", O_RDONLY)}, MEGABYTE));
    CU_ASSERT_FALSE(
        skep_ledger_publish(ledger, &publisher, (SkepSegmentHandle){2, open("/dev/null", O_RDONLY)}, 1));
    skep_ledger_pin_new(ledger, &publisher, handles);
    skep_ledger_leave(ledger, &publisher);
    skep_ledger_pin_new(ledger, &reader, handles);
    CU_ASSERT_EQUAL(handles->len, 1);
    CU_ASSERT_TRUE(skep_ledger_record_use(ledger, ids, 3 * MEGABYTE, 0));
    CU_ASSERT_EQUAL(skep_ledger_room(ledger), 0);
    skep_ledger_unpin_evicted(ledger, &reader, ids);
    CU_ASSERT_TRUE(ids->len == 1 && skep_ledger_room(ledger) == MEGABYTE);
    skep_ledger_leave(ledger, &reader);
}

static void a_file_that_has_just_changed_is_not_settled(void) {
    int64_t now_nanos = g_get_real_time() * 1000, second = 1000000000;
    CU_ASSERT_FALSE(skep_file_is_settled(&(SkepFileStatus){.change_nanos = now_nanos + second + 1}));
    CU_ASSERT_FALSE(
        skep_file_is_settled(&(SkepFileStatus){.change_nanos = now_nanos / second * second - second}));
    CU_ASSERT_TRUE(skep_file_is_settled(&(SkepFileStatus){.change_nanos = now_nanos - second + 1}));
}

SKEP_UNIT_MAIN(SKEP_TEST(chunks_keep_windows_of_every_shape),
               SKEP_TEST(a_chunk_that_outgrows_the_budget_is_given_up),
               SKEP_TEST(a_segment_outlives_its_publisher),
               SKEP_TEST(a_large_working_set_does_not_thrash_and_a_new_one_gets_in),
               SKEP_TEST(a_pinned_segment_counts_until_it_is_dropped),
               SKEP_TEST(a_file_that_has_just_changed_is_not_settled))
