/* LIKE under each instruction set, against GLib's glob matcher. */
#include "tests/unit/call.h"
#include "tests/unit/unit.h"

enum { N_ROWS = 64, N_ROUNDS = 3000 };

static const SkepVector *like(SkepArena *arena, const SkepValue *texts, uint32_t n_rows,
                              const char *pattern) {
    const SkepType *string = skep_type(SKEP_TYPE_STRING), *type;
    SkepValue source = {.bytes = pattern, .length = strlen(pattern)};
    const SkepVector *args[] = {skep_vector_from_values(arena, string, texts, n_rows),
                                skep_vector_constant(arena, string, &source, n_rows)};
    return call_function(arena, "like", 2, args, (const SkepType *[]){string, string}, &type);
}

static char *random_text(SkepArena *arena, GRand *random, int n_pieces, int max_length) {
    static const char *const pieces[] = {"a", "b", "a", "é", "abababab", "%", "%", "_"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (int length = g_rand_int_range(random, 0, max_length); length > 0; length--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, n_pieces)]);
    return skep_arena_strdup(arena, text->str);
}

static void agrees_with_globbing(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(SkepArena) arena = skep_arena_new();
    int n_matches = 0;
    for (int round = 0; round < N_ROUNDS; round++, skep_arena_reset(arena)) {
        skep_isa_cap(round % (SKEP_ISA_AVX512 + 1));
        const char *pattern = random_text(arena, random, 7 + round % 2, 9);
        if (round % 5 < 2)
            pattern = skep_arena_printf(arena, "%%%s%%", pattern);
        const char *glob = g_strdelimit(g_strdelimit(skep_arena_strdup(arena, pattern), "%", '*'), "_", '?');
        SkepValue texts[N_ROWS];
        for (int i = 0; i < N_ROWS; i++) {
            const char *text = random_text(arena, random, 5, i % 2 ? 6 : 70);
            texts[i] = (SkepValue){.bytes = text, .length = strlen(text)};
        }
        const SkepVector *result = like(arena, texts, N_ROWS, pattern);
        for (int i = 0; i < N_ROWS; i++) {
            bool wanted = g_pattern_match_simple(glob, texts[i].bytes);
            n_matches += wanted;
            if (skep_vector_value(result, i).integer != wanted) {
                printf("'%s' LIKE '%s'\n", texts[i].bytes, pattern);
                CU_FAIL_FATAL("LIKE differs");
            }
        }
    }
    CU_ASSERT(n_matches > N_ROUNDS);
}

/* A matcher that backtracks would never finish. */
static void many_wildcards_are_quick(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autofree char *text = g_strnfill(100000, 'a');
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(pattern, "%a_");
    g_string_append(pattern, "%b%");
    const SkepVector *result =
        like(arena, &(SkepValue){.bytes = text, .length = strlen(text)}, 1, pattern->str);
    CU_ASSERT(skep_vector_value(result, 0).integer == 0);
}

SKEP_UNIT_MAIN(SKEP_TEST(agrees_with_globbing), SKEP_TEST(many_wildcards_are_quick))
