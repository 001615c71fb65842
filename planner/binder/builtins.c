#include "planner/binder/builtins.h"
#include "exec/functions/aggregate.h"
#include "exec/functions/table_function.h"
#include "exec/functions/window.h"

#define MANUAL(f, kind)                                                                                      \
    ((SkepFunctionManual){(f)->name, (f)->usage, (f)->summary, (f)->example, (f)->result, kind})

/* Those that the binder turns into other expressions. */
static const struct {
    const char *name, *usage, *summary, *example, *result;
} forms[] = {
    {"if", "if(boolean test, T a, T b) -> T", "a if the test is true, else b.", "if(1 < 2, 'a', 'b')", "a"},
    {"coalesce", "coalesce(T value, ...) -> T", "The first value that is not NULL.", "coalesce(NULL, 1)",
     "1"},
    {"nvl", "nvl(T value, T other) -> T", "The value, or the other if it is NULL.", "nvl(NULL, 1)", "1"},
    {"nullif", "nullif(T a, T b) -> T", "NULL if a equals b, else a.", "nullif(1, 1)", "NULL"},
    {"isnull", "isnull(any x) -> boolean", "x IS NULL.", "isnull(NULL)", "true"},
    {"isnotnull", "isnotnull(any x) -> boolean", "x IS NOT NULL.", "isnotnull(NULL)", "false"},
    {"istrue", "istrue(boolean x) -> boolean", "x IS TRUE.", "istrue(NULL)", "false"},
    {"isnottrue", "isnottrue(boolean x) -> boolean", "x IS NOT TRUE.", "isnottrue(NULL)", "true"},
    {"isfalse", "isfalse(boolean x) -> boolean", "x IS FALSE.", "isfalse(NULL)", "false"},
    {"isnotfalse", "isnotfalse(boolean x) -> boolean", "x IS NOT FALSE.", "isnotfalse(NULL)", "true"},
    {"likeany", "likeany(string x, string pattern, ...) -> boolean", "x LIKE ANY (pattern, ...).",
     "'a' LIKE ANY ('a', 'b')", "true"},
    {"likeall", "likeall(string x, string pattern, ...) -> boolean", "x LIKE ALL (pattern, ...).",
     "'a' LIKE ALL ('a', 'b')", "false"},
    {"approx_distinct", "approx_distinct(x) -> bigint", "count(DISTINCT x), which is exact.",
     "approx_distinct(1)", "1"},
    {"is_not_distinct_from", "is_not_distinct_from(T a, T b) -> boolean", "a <=> b.",
     "is_not_distinct_from(1, NULL)", "false"},
    {"in_file", "in_file(string text, string path) -> boolean",
     "Whether the text is a line of a file on the server.", NULL, NULL},
    {"reflect", "reflect(string class, string method, any argument, ...) -> string",
     "What a Java method returns, as text.", NULL, NULL},
    {"java_method", "java_method(string class, string method, any argument, ...) -> string",
     "The same as reflect.", NULL, NULL},
    {"reflect2", "reflect2(any value, string method, any argument, ...) -> any",
     "What a Java method of the value returns.", NULL, NULL},
    {"udftoboolean", "udftoboolean(any x) -> boolean", "CAST(x AS BOOLEAN).", "udftoboolean(1)", "true"},
    {"udftobyte", "udftobyte(any x) -> tinyint", "CAST(x AS TINYINT).", "udftobyte(1)", "1"},
    {"udftoshort", "udftoshort(any x) -> smallint", "CAST(x AS SMALLINT).", "udftoshort(1)", "1"},
    {"udftointeger", "udftointeger(any x) -> int", "CAST(x AS INT).", "udftointeger(1)", "1"},
    {"udftolong", "udftolong(any x) -> bigint", "CAST(x AS BIGINT).", "udftolong(1)", "1"},
    {"udftofloat", "udftofloat(any x) -> float", "CAST(x AS FLOAT).", "udftofloat(1)", "1.0"},
    {"udftodouble", "udftodouble(any x) -> double", "CAST(x AS DOUBLE).", "udftodouble(1)", "1.0"},
    {"=", "a = b", "Whether a equals b.", "1 = 2", "false"},
    {"==", "a == b", "Whether a equals b.", "1 == 2", "false"},
    {"<=>", "a <=> b", "Whether a equals b, or both are NULL.", "NULL <=> NULL", "true"},
    {"<>", "a <> b", "Whether a differs from b.", "1 <> 2", "true"},
    {"!=", "a != b", "Whether a differs from b.", "1 != 2", "true"},
    {"<", "a < b", "Whether a is less than b.", "1 < 2", "true"},
    {"<=", "a <= b", "Whether a is at most b.", "1 <= 2", "true"},
    {">", "a > b", "Whether a is greater than b.", "1 > 2", "false"},
    {">=", "a >= b", "Whether a is at least b.", "1 >= 2", "false"},
    {"and", "a AND b", "Whether both are true.", "true AND false", "false"},
    {"or", "a OR b", "Whether either is true.", "true OR false", "true"},
    {"not", "NOT a", "Whether a is false.", "NOT true", "false"},
    {"!", "! a", "Whether a is false.", "! true", "false"},
    {"between", "x BETWEEN a AND b", "Whether x is at least a and at most b.", "2 BETWEEN 1 AND 3", "true"},
    {"in", "x IN (a, ...)", "Whether x equals one of the values.", "2 IN (1, 3)", "false"},
    {"when", "CASE WHEN test THEN a ... [ELSE b] END", "The value after the first true test, else b.",
     "CASE WHEN 1 < 2 THEN 'a' END", "a"},
    {"grouping", "grouping(key, ...) -> bigint", "A bit for each key that the row's grouping set leaves out.",
     NULL, NULL},
};

static const SkepFunctionManual row_sequence = {
    "row_sequence", "row_sequence() -> bigint", "Numbers the rows from 1, in no set order.", NULL,
    NULL,           SKEP_BUILTIN_FORM};

/* A class is named for its function, less underscores, except for these. */
static const SkepProperty other_class_names[] = {
    {"Average", "avg"},
    {"ApproximateDistinct", "approx_distinct"},
    {"Correlation", "corr"},
    {"Covariance", "covar_pop"},
    {"CovarianceSample", "covar_samp"},
    {"Date", "to_date"},
    {"EpochMilli", "to_epoch_milli"},
    {"Json", "get_json_object"},
    {"OPBitShiftLeft", "shiftleft"},
    {"OPBitShiftRight", "shiftright"},
    {"OPBitShiftRightUnsigned", "shiftrightunsigned"},
    {"OPFalse", "isfalse"},
    {"OPMod", "mod"},
    {"OPNegative", "negative"},
    {"OPNotFalse", "isnotfalse"},
    {"OPNotNull", "isnotnull"},
    {"OPNotTrue", "isnottrue"},
    {"OPNull", "isnull"},
    {"OPPositive", "positive"},
    {"OPTrue", "istrue"},
    {"PosMod", "pmod"},
    {"SortArrayByField", "sort_array_by"},
    {"StdSample", "stddev_samp"},
    {"StringToMap", "str_to_map"},
    {"Union", "create_union"},
    {"VarianceSample", "var_samp"},
    {"XPathInteger", "xpath_int"},
};

/* Hive's classes that are named UDF..., and lie outside its package "generic". */
static const char plain_class_names[] =
    " Acos Ascii Asin Atan Base64 Bin BuildVersion Chr Conv Cos Cosh Crc32 DateFloorDay DateFloorHour"
    " DateFloorMinute DateFloorMonth DateFloorQuarter DateFloorSecond DateFloorWeek DateFloorYear DayOfMonth"
    " DayOfWeek Degrees E Exp FindInSet Hex Hour Json Like Ln Log Log10 Log2 Md5 Minute Month OPBitShiftLeft"
    " OPBitShiftRight OPBitShiftRightUnsigned PI ParseUrl Radians Rand RegExpExtract RegExpReplace Repeat"
    " Replace Reverse Second Sha1 Sign Sin Sinh Space Sqrt Substr Tan Tanh UUID Unbase64 Unhex Version"
    " WeekOfYear Year ";

static int compare_manuals(const void *a, const void *b) {
    return strcmp(((const SkepFunctionManual *)a)->name, ((const SkepFunctionManual *)b)->name);
}

static void *collect_builtins(void *unused G_GNUC_UNUSED) {
    GArray *all = g_array_new(false, false, sizeof(SkepFunctionManual));
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        g_array_append_vals(all, &MANUAL(&forms[i], SKEP_BUILTIN_FORM), 1);
    size_t n;
    for (const SkepFunction *const *f = skep_function_list(&n); n--; f++)
        g_array_append_vals(all, &MANUAL(*f, SKEP_BUILTIN_SCALAR), 1);
    for (const SkepAggregateFunction *const *f = skep_aggregate_list(&n); n--; f++)
        g_array_append_vals(all, &MANUAL(*f, SKEP_BUILTIN_AGGREGATE), 1);
    for (const SkepWindowFunction *f = skep_window_function_list(&n); n--; f++)
        g_array_append_vals(all, &MANUAL(f, SKEP_BUILTIN_WINDOW), 1);
    for (const SkepTableFunction *f = skep_table_function_list(&n); n--; f++)
        g_array_append_vals(all, &MANUAL(f, SKEP_BUILTIN_TABLE), 1);
    g_array_sort(all, compare_manuals);
    return all;
}

const SkepFunctionManual *skep_builtins(size_t *n_functions) {
    static GOnce once = G_ONCE_INIT;
    const GArray *all = g_once(&once, collect_builtins, NULL);
    *n_functions = all->len;
    return (const SkepFunctionManual *)all->data;
}

const SkepFunctionManual *skep_builtin_find(const char *name) {
    size_t n;
    const SkepFunctionManual *all = skep_builtins(&n);
    return bsearch(&(SkepFunctionManual){.name = name}, all, n, sizeof *all, compare_manuals);
}

static bool skip_prefix(const char **text, const char *prefix) {
    bool found = g_str_has_prefix(*text, prefix);
    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool is_named_for(const char *stem, const char *function) {
    for (; *function; function++)
        if (*function != '_' && *function != g_ascii_tolower(*stem++))
            return false;
    return !*stem;
}

/* Users put classes in Hive's packages too, and a UDFRank or a GenericUDFMd5 there is not Hive's. */
static const char *stem_of_hive_class(const char *name) {
    if (!skip_prefix(&name, "org.apache.hadoop.hive.ql.udf."))
        return NULL;
    if (g_str_equal(name, "UDAFPercentile"))
        return "Percentile";
    if (skip_prefix(&name, "xml."))
        return skip_prefix(&name, "UDF") || skip_prefix(&name, "GenericUDF") ? name : NULL;
    bool is_generic = skip_prefix(&name, "generic.Generic");
    if (is_generic && (skip_prefix(&name, "UDAF") || skip_prefix(&name, "UDTF")))
        return name;
    if (!skip_prefix(&name, "UDF"))
        return NULL;
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    return is_generic == !strstr(plain_class_names, word) ? name : NULL;
}

const SkepFunctionManual *skep_builtin_for_class(const char *class_name) {
    if (g_str_equal(class_name, "org.apache.hadoop.hive.contrib.udf.UDFRowSequence"))
        return &row_sequence;
    const char *stem = stem_of_hive_class(class_name);
    if (!stem)
        return NULL;
    skip_prefix(&stem, "BinarySetFunctions$");
    const char *other =
        skep_properties_get((SkepProperties){G_N_ELEMENTS(other_class_names), other_class_names}, stem);
    if (other)
        return skep_builtin_find(other);
    if (g_str_has_prefix(stem, "DateFloor"))
        skip_prefix(&stem, "Date");
    size_t n;
    for (const SkepFunctionManual *function = skep_builtins(&n); n--; function++)
        if (is_named_for(stem, function->name))
            return function;
    return NULL;
}
