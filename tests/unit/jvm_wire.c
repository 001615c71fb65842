/* Replies come from a process that runs users' code, so no bytes may make the decoder give a bad vector. */
#include "jvm/wire.h"
#include "tests/unit/unit.h"

static void put_word(GByteArray *out, uint32_t word) {
    g_byte_array_append(out, (const uint8_t *)&word, sizeof word);
}

static void put_part(GByteArray *out, const void *bytes, uint32_t n_bytes) {
    put_word(out, n_bytes);
    while (out->len % 16)
        g_byte_array_append(out, (const uint8_t *)"", 1);
    g_byte_array_append(out, bytes, n_bytes);
}

/* Two rows of map<string,tinyint>: {"a": 1, "more than twelve bytes": last}, and NULL. */
static GByteArray *make_reply(int64_t last) {
    GByteArray *out = g_byte_array_new();
    put_word(out, 1);
    put_word(out, 2);
    put_word(out, 1);
    put_part(out, "more", 4);
    put_part(out, "\1", 1);
    put_part(out, (uint32_t[]){2, 2}, 8);
    put_part(out, "", 0);
    put_part(out, (uint32_t[]){1, 23}, 8);
    put_part(out, "amore than twelve bytes", 23);
    put_part(out, "", 0);
    put_word(out, 8);
    put_part(out, (int64_t[]){1, last}, 16);
    return out;
}

static const SkepVector *decode(const GByteArray *bytes, size_t n_bytes, SkepArena *arena, GError **error) {
    const SkepType *type = skep_type_parse("map<string,tinyint>", NULL);
    SkepJavaMessage reply = {.n_columns = 1, .types = &type};
    const uint8_t *aligned = memcpy(skep_arena_buffer(arena, n_bytes), bytes->data, n_bytes);
    return skep_java_decode(aligned, n_bytes, arena, &reply, error) && reply.n_rows ? reply.columns[0] : NULL;
}

static void a_reply_is_read(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GByteArray) bytes = make_reply(-128);
    const SkepVector *map = decode(bytes, bytes->len, arena, NULL);
    CU_ASSERT(map && !skep_vector_is_null(map, 0) && skep_vector_is_null(map, 1) &&
              skep_vector_value(map->children[0], 1).length == 22 &&
              skep_vector_value(map->children[1], 1).integer == -128);
}

static void a_value_out_of_range_is_refused(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GByteArray) bytes = make_reply(128);
    g_autoptr(GError) error = NULL;
    CU_ASSERT(!decode(bytes, bytes->len, arena, &error) && error->code == SKEP_ERROR_OVERFLOW);
}

static void every_truncation_is_refused(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GByteArray) bytes = make_reply(0);
    for (size_t n_bytes = 0; n_bytes < bytes->len; n_bytes++)
        CU_ASSERT(!decode(bytes, n_bytes, arena, NULL));
}

static bool is_within_bounds(const SkepVector *map, size_t n_bytes) {
    const SkepVector *keys = map->children[0];
    bool is_within = keys->n_rows == map->children[1]->n_rows;
    for (uint32_t i = 0; i < map->n_rows; i++) {
        SkepSpan span = ((const SkepSpan *)map->data)[i];
        is_within &= (uint64_t)span.start + span.length <= keys->n_rows;
    }
    for (uint32_t i = 0; i < keys->n_rows; i++)
        is_within &= ((const SkepString *)keys->data)[i].length <= n_bytes;
    return is_within;
}

static void any_changed_byte_is_refused_or_harmless(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GByteArray) bytes = make_reply(0);
    for (size_t at = 0; at < bytes->len; at++) {
        for (int step = 0; step < 256; step++) { /* which ends where it began */
            bytes->data[at]++;
            skep_arena_reset(arena);
            const SkepVector *map = decode(bytes, bytes->len, arena, NULL);
            CU_ASSERT(!map || is_within_bounds(map, bytes->len));
        }
    }
}

SKEP_UNIT_MAIN(SKEP_TEST(a_reply_is_read), SKEP_TEST(a_value_out_of_range_is_refused),
               SKEP_TEST(every_truncation_is_refused), SKEP_TEST(any_changed_byte_is_refused_or_harmless))
