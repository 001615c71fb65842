/* Every cast and function, on the extreme values of every type that it takes. A column must give what its
 * rows give as constants, and a result must keep within its type and its stated range. */
#include "common/value_text.h"
#include "tests/unit/call.h"
#include "tests/unit/unit.h"

enum { N_ROWS = 24, N_ROUNDS = 150 };

static const char *const type_names[] = {"boolean",
                                         "tinyint",
                                         "int",
                                         "int",
                                         "bigint",
                                         "decimal(5,2)",
                                         "decimal(38,0)",
                                         "decimal(38,38)",
                                         "float",
                                         "double",
                                         "string",
                                         "string",
                                         "string",
                                         "char(3)",
                                         "varchar(5)",
                                         "binary",
                                         "date",
                                         "timestamp",
                                         "timestamp with local time zone",
                                         "interval_year_month",
                                         "interval_day_time"};

static const char *const texts[] = {"",
                                    " ",
                                    "0",
                                    "1",
                                    "2",
                                    "-1",
                                    "16",
                                    "-128",
                                    "2147483647",
                                    "-2147483648",
                                    "9223372036854775807",
                                    "-9223372036854775808",
                                    "99999999999999999999999999999999999999",
                                    "-0.99999999999999999999999999999999999999",
                                    "999.995",
                                    "1e308",
                                    "4.9e-324",
                                    "NaN",
                                    "-Infinity",
                                    "true",
                                    "9999-12-31 23:59:59.999999999",
                                    "0000-01-01",
                                    "2024-02-29 01:02:03",
                                    "-999999-01-01 00:00:00",
                                    "-178956969-11",
                                    "2147483647 23:59:59",
                                    "Europe/Paris",
                                    "yyyy-MM-dd'",
                                    "MMMMMM Z",
                                    "MM",
                                    "UTF-16",
                                    "%a_\\",
                                    "(a*)*$1",
                                    "[\\p{",
                                    "héllo, wörld, héllo",
                                    "{\"a\":[1.0,{\"a\":\"\\\\ud83d\"}]}",
                                    "{\"a\":\"\\u12",
                                    "$.a[*].a",
                                    "$",
                                    "http://a@[b:1?x=#",
                                    "QUERY",
                                    "<a>1</a>",
                                    "%-5s%2$,.3e%",
                                    "#,#0.0E0%;(",
                                    "[[a&&[^",
                                    "YYYY-DDD \"x",
                                    "[yyyy[pppd]",
                                    "\x80\xFF\xC3",
                                    "a"};

/* Of texts that the type can hold, and a few NULLs, whose slots hold what no value would. */
static const SkepVector *random_column(SkepArena *arena, GRand *random, const SkepType *type,
                                       bool is_modest) {
    SkepValue values[N_ROWS];
    for (int i = 0; i < N_ROWS; i++)
        for (int attempt = 0; attempt == 0 || (values[i].is_null && attempt < 30); attempt++) {
            const char *text = texts[g_rand_int(random) % (is_modest ? 8 : G_N_ELEMENTS(texts))];
            values[i] = skep_parse_value(text, strlen(text), type, NULL);
        }
    values[0].is_null = true;
    const SkepVector *column =
        skep_vector_narrow(arena, skep_vector_from_values(arena, type, values, N_ROWS));
    if (column->phys < SKEP_PHYS_STRING)
        memset(column->data, g_rand_boolean(random) ? 0x7F : 0x80, skep_phys_size(column->phys));
    return column;
}

static const SkepType *random_type(GRand *random) {
    return skep_type_parse(type_names[g_rand_int(random) % G_N_ELEMENTS(type_names)], NULL);
}

static const SkepVector *row_as_constant(SkepArena *arena, const SkepVector *column, const SkepType *type,
                                         uint32_t row) {
    SkepValue value = skep_vector_value(column, row);
    return skep_vector_constant(arena, type, &value, 1);
}

static void check_row(const char *name, const SkepVector *column, uint32_t row, const SkepVector *alone,
                      const SkepType *type) {
    SkepValue got = skep_vector_value(column, row), wanted = skep_vector_value(alone, 0);
    bool is_right =
        got.is_null == wanted.is_null && (got.is_null || skep_value_compare(type, &got, &wanted) == 0);
    if (!got.is_null && column->phys <= SKEP_PHYS_I64)
        is_right = is_right && got.integer >= column->min && got.integer <= column->max &&
                   skep_phys_for_range((int64_t)got.integer, (int64_t)got.integer) <= type->phys;
    if (!got.is_null && type->kind == SKEP_TYPE_DECIMAL)
        is_right = is_right && skep_decimal_fits(got.integer, type->precision);
    if (!is_right)
        printf("%s giving %s, row %u\n", name, type->name, row);
    CU_ASSERT_FATAL(is_right);
}

static void casts(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (int round = 0; round < 30 * N_ROUNDS; round++, skep_arena_reset(arena)) {
        const SkepType *from = random_type(random), *to = random_type(random);
        const SkepVector *input = random_column(arena, random, from, round % 3 == 0);
        const SkepVector *result = skep_cast(arena, input, from, to, NULL, NULL);
        CU_ASSERT_FATAL((result != NULL) == skep_cast_is_allowed(from, to));
        for (uint32_t row = 0; result && row < N_ROWS; row++)
            check_row(from->name, result, row,
                      skep_cast(arena, row_as_constant(arena, input, from, row), from, to, NULL, NULL), to);
    }
}

static void check_call(SkepArena *arena, GRand *random, const SkepFunction *function, uint32_t n_args) {
    const SkepType *types[MAX_CALL_ARGS], *type;
    const SkepVector *columns[MAX_CALL_ARGS], *constants[MAX_CALL_ARGS];
    for (uint32_t i = 0; i < n_args; i++) {
        types[i] = random_type(random);
        columns[i] = random_column(arena, random, types[i], function->flags & SKEP_FN_UNBOUNDED);
        if (i > 0 && g_rand_boolean(random)) {
            SkepValue value = skep_vector_value(columns[i], 1);
            columns[i] = skep_vector_constant(arena, types[i], &value, N_ROWS);
        }
    }
    const SkepVector *result = call_function(arena, function->name, n_args, columns, types, &type);
    for (uint32_t row = 0; result && row < N_ROWS; row++) {
        for (uint32_t i = 0; i < n_args; i++)
            constants[i] = row_as_constant(arena, columns[i], types[i], row);
        const SkepVector *alone = call_function(arena, function->name, n_args, constants, types, &type);
        if (skep_type_is_nested(type))
            check_row(function->name, skep_format_vector(arena, result, type, NULL), row,
                      skep_format_vector(arena, alone, type, NULL), skep_type_parse("string", NULL));
        else
            check_row(function->name, result, row, alone, type);
    }
}

static void functions(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(SkepArena) arena = skep_arena_new();
    size_t n_functions;
    const SkepFunction *const *all = skep_function_list(&n_functions);
    for (size_t i = 0; i < n_functions; i++)
        for (uint32_t round = 0; round < N_ROUNDS && !(all[i]->flags & SKEP_FN_VOLATILE); round++) {
            uint32_t n_args = CLAMP(round % MAX_CALL_ARGS + 1, all[i]->min_args, all[i]->max_args);
            if (n_args > 0)
                check_call(arena, random, all[i], n_args);
            skep_arena_reset(arena);
        }
}

SKEP_UNIT_MAIN(SKEP_TEST(casts), SKEP_TEST(functions))
