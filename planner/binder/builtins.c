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
