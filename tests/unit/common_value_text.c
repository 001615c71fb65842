/* The calendar, and values to and from text, against the C library. */
#include "common/value_text.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { N_ROUNDS = 30000 };

static void calendar_agrees_with_gmtime(void) {
    for (int32_t days = -300000000; days < 300000000; days += abs(days) < 200000 ? 1 : 9973) {
        struct tm wanted;
        gmtime_r(&(time_t){days * SKEP_SECONDS_PER_DAY}, &wanted);
        SkepCivil date = skep_civil_from_days(days);
        bool is_last = skep_civil_from_days(days + 1).day == 1;
        CU_ASSERT_FATAL(date.year == wanted.tm_year + 1900 && date.month == wanted.tm_mon + 1 &&
                        date.day == wanted.tm_mday && (skep_weekday(days) + 1) % 7 == wanted.tm_wday &&
                        skep_days_from_civil(date.year, date.month, date.day) == days &&
                        is_last == (date.day == skep_days_in_month(date.year, date.month)));
    }
}

/* Near misses of the usual spellings, where an inline parser must agree with its twin or leave it the work.
 */
static void inline_parsers_agree_with_general_ones(void) {
    static const char *const seeds[] = {"1998-12-31", "2024-02-29", "-1234.56", "99999.9",
                                        "123456789012345678"};
    static const char strays[] = "0123456789-+.:/ e\xB0\xFA";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const SkepType *decimal = skep_type_decimal(7, 2), *bigint = skep_type(SKEP_TYPE_BIGINT);
    for (int round = 0; round < N_ROUNDS; round++) {
        const char *seed = seeds[round % G_N_ELEMENTS(seeds)];
        size_t length = strlen(seed) - (round % 3 == 0 ? g_rand_int(random) % strlen(seed) : 0);
        g_autofree char *text = g_memdup2(seed, length); /* unpadded, for the sanitizer */
        for (int i = 0; i < 2; i++)
            text[g_rand_int(random) % length] = strays[g_rand_int(random) % (sizeof strays - 1)];
        int32_t days[2];
        int64_t integers[2];
        SkepInt128 decimals[2];
        bool is_date = skep_parse_date(text, length, days);
        bool is_integer = skep_parse_integer(text, length, bigint, integers);
        bool is_decimal = skep_parse_decimal(text, length, decimal, decimals);
        CU_ASSERT_FATAL(is_date == skep_parse_date_general(text, length, days + 1) &&
                        (!is_date || days[0] == days[1]));
        CU_ASSERT_FATAL(is_integer == skep_parse_integer_general(text, length, integers + 1) &&
                        (!is_integer || integers[0] == integers[1]));
        CU_ASSERT_FATAL(is_decimal == skep_parse_decimal_general(text, length, decimal, decimals + 1) &&
                        (!is_decimal || decimals[0] == decimals[1]));
    }
}

static double read_real(const char *text, bool is_single) {
    return is_single ? strtof(text, NULL) : strtod(text, NULL);
}

static void check_real(double value, bool is_single) {
    if (!isfinite(value) || value == 0)
        return;
    char text[SKEP_VALUE_TEXT_BYTES + 1], shorter[64];
    size_t length = (is_single ? skep_format_float : skep_format_double)(text, value);
    text[length] = 0;
    double back;
    int n_digits = skep_decimal_digits(skep_decimal_from_double(value, is_single).unscaled);
    g_snprintf(shorter, sizeof shorter, "%.*e", n_digits - 2, value);
    bool is_large_integer = fabs(value) >= (is_single ? 0x1p24 : 0x1p53) && fabs(value) < 0x1p63;
    bool is_right = read_real(text, is_single) == value &&
                    (is_single ? skep_parse_float : skep_parse_double)(text, length, &back) &&
                    back == value &&
                    (n_digits <= 2 || is_large_integer || read_real(shorter, is_single) != value);
    if (!is_right)
        printf("%.17g became %s\n", value, text);
    CU_ASSERT_FATAL(is_right);
}

static void reals_are_shortest_and_read_back(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < N_ROUNDS; round++) {
        double any = ldexp(g_rand_double_range(random, -1, 1), g_rand_int_range(random, -1074, 1024));
        double everyday = ldexp(g_rand_double(random), g_rand_int_range(random, -60, 80));
        double price = g_rand_int(random) / (double)skep_pow10(round % 12);
        double values[] = {any, everyday, price,
                           nextafter(pow(10, round % 60 - 30), round % 7 < 3 ? 0 : INFINITY)};
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
            check_real(values[i], false);
            check_real((float)values[i], true);
        }
    }
}

static void decimals_become_the_nearest_double(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < N_ROUNDS; round++) {
        SkepDecimal value = {.scale = g_rand_int_range(random, 0, SKEP_MAX_PRECISION + 1)};
        for (int n_digits = round % SKEP_MAX_PRECISION; n_digits >= 0; n_digits--)
            value.unscaled = value.unscaled * 10 - g_rand_int_range(random, 0, 10);
        char text[SKEP_VALUE_TEXT_BYTES + 1];
        size_t length = skep_format_decimal(text, value.unscaled, value.scale);
        text[length] = 0;
        SkepInt128 back;
        CU_ASSERT_FATAL(
            skep_parse_decimal(text, length, skep_type_decimal(SKEP_MAX_PRECISION, value.scale), &back) &&
            back == value.unscaled && skep_decimal_to_double(value) == strtod(text, NULL));
    }
}

static void zones_are_named_not_opened(void) {
    static const char *const refused[] = {"/etc/localtime", "../zoneinfo/UTC", "Europe/../UTC", "Europe",
                                          "ABC1",           "+19:00"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        CU_ASSERT_PTR_NULL(skep_time_zone_find(refused[i], strlen(refused[i])));
    CU_ASSERT_PTR_NOT_NULL(skep_time_zone_find("Europe/Paris", 12));
}

SKEP_UNIT_MAIN(SKEP_TEST(calendar_agrees_with_gmtime), SKEP_TEST(inline_parsers_agree_with_general_ones),
               SKEP_TEST(reals_are_shortest_and_read_back), SKEP_TEST(decimals_become_the_nearest_double),
               SKEP_TEST(zones_are_named_not_opened))
