/* Exact arithmetic at every width, shape and instruction set, against OpenSSL's big numbers. */
#include "common/value_text.h"
#include "tests/unit/call.h"
#include "tests/unit/unit.h"

#include <openssl/bn.h>

enum { N_ROWS = 131, N_ROUNDS = 1500 };

static BN_CTX *numbers;

static BIGNUM *big(SkepInt128 value) {
    BIGNUM *number = BN_CTX_get(numbers);
    SkepUInt128 magnitude = skep_magnitude(value);
    BN_native2bn((const unsigned char *)&magnitude, sizeof magnitude, number);
    BN_set_negative(number, value < 0);
    return number;
}

static BIGNUM *shifted(const BIGNUM *number, int n_digits) {
    BIGNUM *result = big(0);
    BN_exp(result, big(10), big(n_digits), numbers);
    BN_mul(result, result, number, numbers);
    return result;
}

static BIGNUM *rounded_quotient(const BIGNUM *a, const BIGNUM *b) {
    BIGNUM *quotient = big(0), *rest = big(0);
    BN_div(quotient, rest, a, b, numbers);
    BN_lshift1(rest, rest);
    if (BN_ucmp(rest, b) >= 0)
        BN_add(quotient, quotient, big(BN_is_negative(a) == BN_is_negative(b) ? 1 : -1));
    return quotient;
}

static int count_digits(const BIGNUM *number) {
    char *text = BN_bn2dec(number);
    int n_digits = (int)strlen(text) - BN_is_negative(number);
    OPENSSL_free(text);
    return n_digits;
}

static BIGNUM *rescaled(const BIGNUM *number, int from, int to) {
    return to >= from ? shifted(number, to - from) : rounded_quotient(number, shifted(big(1), from - to));
}

/* Java's integer arithmetic, or Hive's decimal arithmetic. NULL stands for NULL. */
static BIGNUM *expected(char op, const BIGNUM *a, int a_scale, const BIGNUM *b, int b_scale,
                        const SkepType *type) {
    BIGNUM *exact = big(0);
    int scale = op == '*' ? a_scale + b_scale : op == '/' ? SKEP_MAX_PRECISION : MAX(a_scale, b_scale);
    if ((op == '/' || op == '%') && BN_is_zero(b))
        return NULL;
    if (op == '*')
        BN_mul(exact, a, b, numbers);
    else if (op == '/')
        exact = rounded_quotient(shifted(a, scale + b_scale), shifted(b, a_scale));
    else if (op == '%')
        BN_div(NULL, exact, rescaled(a, a_scale, scale), rescaled(b, b_scale, scale), numbers);
    else
        (op == '+' ? BN_add : BN_sub)(exact, rescaled(a, a_scale, scale), rescaled(b, b_scale, scale));
    if (type->kind != SKEP_TYPE_DECIMAL) {
        SkepInt128 half = (SkepInt128)1 << ((8 << type->phys) - 1);
        BN_add(exact, exact, big(half));
        BN_nnmod(exact, exact, big(2 * half), numbers);
        BN_sub(exact, exact, big(half));
        return exact;
    }
    int n_dropped = MAX(MAX(count_digits(exact), scale) - SKEP_MAX_PRECISION, 0);
    BIGNUM *rounded = rescaled(exact, scale, scale - n_dropped);
    if (op == '*' && BN_cmp(shifted(rounded, n_dropped), exact) != 0)
        return NULL;
    BIGNUM *result = rescaled(rounded, scale - n_dropped, type->scale);
    return count_digits(result) <= type->precision ? result : NULL;
}

static SkepUInt128 random_bits(GRand *random) {
    SkepUInt128 bits = 0;
    for (int i = 0; i < 4; i++) /* runs of ones and zeros find the faults of long division */
        bits = bits << 32 | (g_rand_int(random) % 4 ? g_rand_int(random) : -(g_rand_int(random) % 2));
    return bits;
}

static const SkepType *random_decimal(GRand *random) {
    int precision = g_rand_boolean(random) ? SKEP_MAX_PRECISION : g_rand_int_range(random, 1, 39);
    int max_scale = g_rand_boolean(random) ? precision : MIN(precision, 4);
    return skep_type_decimal(precision, g_rand_int_range(random, 0, max_scale + 1));
}

static const SkepType *random_integral(GRand *random) {
    return skep_type(g_rand_int_range(random, SKEP_TYPE_TINYINT, SKEP_TYPE_BIGINT + 1));
}

static const SkepVector *random_vector(SkepArena *arena, GRand *random, const SkepType *type) {
    SkepInt128 limit = (SkepInt128)1 << g_rand_int_range(random, 1, g_rand_boolean(random) ? 34 : 127);
    limit =
        MIN(limit, type->precision ? skep_pow10(type->precision) : (SkepInt128)1 << ((8 << type->phys) - 1));
    bool has_nulls = g_rand_boolean(random), is_signed = g_rand_boolean(random);
    SkepValue values[N_ROWS];
    for (int i = 0; i < N_ROWS; i++) {
        SkepInt128 value = g_rand_int(random) % 16 ? (SkepInt128)(random_bits(random) % limit) : limit - 1;
        if (is_signed && g_rand_boolean(random))
            value = type->precision ? -value : ~value;
        values[i] = (SkepValue){.is_null = has_nulls && i % 7 == 3, .integer = value};
    }
    if (g_rand_int(random) % 4 == 0)
        return skep_vector_constant(arena, type, values, N_ROWS);
    const SkepVector *vector =
        skep_vector_narrow(arena, skep_vector_from_values(arena, type, values, N_ROWS));
    if (g_rand_int(random) % 4 == 0)
        vector =
            skep_vector_resize(arena, vector, g_rand_int_range(random, vector->phys, SKEP_PHYS_I128 + 1));
    size_t size = skep_phys_size(vector->phys);
    for (int i = 0; i < N_ROWS; i++)
        if (values[i].is_null)
            memcpy((char *)vector->data + i * size, &(SkepUInt128){random_bits(random)}, size);
    return vector;
}

static bool row_is_right(char op, const SkepVector *const *args, const SkepType **types,
                         const SkepVector *result, const SkepType *type, uint32_t row) {
    SkepValue a = skep_vector_value(args[0], row), b = skep_vector_value(args[1], row);
    SkepValue got = skep_vector_value(result, row);
    if (a.is_null || b.is_null)
        return got.is_null;
    BN_CTX_start(numbers);
    const BIGNUM *wanted =
        expected(op, big(a.integer), types[0]->scale, big(b.integer), types[1]->scale, type);
    bool is_in_range =
        result->phys == SKEP_PHYS_I128 || (got.integer >= result->min && got.integer <= result->max);
    bool is_right =
        wanted ? !got.is_null && is_in_range && BN_cmp(wanted, big(got.integer)) == 0 : got.is_null;
    BN_CTX_end(numbers);
    return is_right;
}

static void check_operators(const char *operators, const SkepType *(*random_type)(GRand *)) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(SkepArena) arena = skep_arena_new();
    numbers = BN_CTX_new();
    for (int round = 0; round < N_ROUNDS; round++, skep_arena_reset(arena)) {
        skep_isa_cap(round % (SKEP_ISA_AVX512 + 1));
        const SkepType *types[] = {random_type(random),
                                   round % 5 ? random_type(random) : random_integral(random)};
        const SkepVector *args[] = {random_vector(arena, random, types[0]),
                                    random_vector(arena, random, types[1])};
        for (const char *op = operators; *op; op++) {
            const SkepType *type = NULL;
            const SkepVector *result = call_function(arena, (char[]){*op, 0}, 2, args, types, &type);
            g_assert(result);
            uint32_t row = 0;
            while (row < N_ROWS && row_is_right(*op, args, types, result, type, row))
                row++;
            if (row < N_ROWS)
                printf("round %d, row %u: %s %c %s\n", round, row, types[0]->name, *op, types[1]->name);
            CU_ASSERT_EQUAL_FATAL(row, N_ROWS);
        }
    }
    BN_CTX_free(numbers);
}

static void decimals_are_exact(void) {
    check_operators("+-*/%", random_decimal);
}

static void integers_wrap(void) {
    check_operators("+-*%", random_integral);
}

static const SkepVector *pair(SkepArena *arena, const SkepType *type, int64_t low, int64_t high) {
    SkepValue values[] = {{.integer = low}, {.integer = high}};
    return skep_vector_narrow(arena, skep_vector_from_values(arena, type, values, 2));
}

static void small_values_of_wide_types_stay_narrow(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepType *money = skep_type_decimal(38, 2), *one_type = skep_type(SKEP_TYPE_INT), *share_type,
                   *type;
    const SkepVector *one = skep_vector_constant(arena, one_type, &(SkepValue){.integer = 1}, 2);
    const SkepVector *share =
        call_function(arena, "-", 2, (const SkepVector *[]){one, pair(arena, money, 0, 10)},
                      (const SkepType *[]){one_type, money}, &share_type);
    CU_ASSERT(share->phys == SKEP_PHYS_I8 && share->min == 90 && share->max == 100);
    const SkepVector *net =
        call_function(arena, "*", 2, (const SkepVector *[]){pair(arena, money, 1, 10000000), share},
                      (const SkepType *[]){money, share_type}, &type);
    CU_ASSERT(net->phys == SKEP_PHYS_I32 && net->min == 90 && net->max == 1000000000);
}

SKEP_UNIT_MAIN(SKEP_TEST(decimals_are_exact), SKEP_TEST(integers_wrap),
               SKEP_TEST(small_values_of_wide_types_stay_narrow))
