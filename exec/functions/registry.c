/* Gathers the families' tables into one sorted list, on first use. */
#include "exec/functions/scalar.h"

#include <stdlib.h>

static const SkepFunction *const families[] = {
    skep_arithmetic_functions, skep_math_functions,        skep_rounding_functions,
    skep_string_functions,     skep_like_functions,        skep_regexp_functions,
    skep_date_functions,       skep_cast_format_functions, skep_json_functions,
    skep_url_functions,        skep_mask_functions,        skep_hash_functions,
    skep_xpath_functions,      skep_number_text_functions, skep_encoding_functions,
    skep_session_functions,    skep_nested_functions,      skep_array_functions,
    skep_splitting_functions,  skep_json_read_functions};

static const struct {
    const char *name, *of;
} aliases[] = {{"ceiling", "ceil"},
               {"char_length", "length"},
               {"character_length", "length"},
               {"current_schema", "current_database"},
               {"dayofmonth", "day"},
               {"lcase", "lower"},
               {"logged_in_user", "current_user"},
               {"mid", "substr"},
               {"mod", "%"},
               {"position", "locate"},
               {"power", "pow"},
               {"regexp", "rlike"},
               {"sha", "sha1"},
               {"substring", "substr"},
               {"to_unix_timestamp", "unix_timestamp"},
               {"ucase", "upper"}};

static void count_arguments(SkepFunction *function) {
    bool is_optional = false;
    const char *at = strchr(function->usage, '(') + 1;
    for (bool is_new = true; *at != ')'; at++) {
        if (*at == '.') {
            function->max_args = UINT32_MAX;
            return;
        }
        is_optional = is_optional || *at == '[';
        if (is_new && g_ascii_isalpha(*at)) {
            function->min_args += !is_optional;
            function->max_args++;
            is_new = false;
        }
        is_new = is_new || *at == ',';
    }
}

static SkepFunction *complete(const SkepFunction *entry) {
    SkepFunction *function = g_memdup2(entry, sizeof *entry);
    if (function->max_args == 0)
        count_arguments(function);
    if (!function->resolve)
        function->resolve = skep_resolve_usage;
    if (!function->free_state)
        function->free_state = skep_compiled_free;
    return function;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const SkepFunction *const *)a)->name, (*(const SkepFunction *const *)b)->name);
}

static void *gather(void *unused G_GNUC_UNUSED) {
    GPtrArray *functions = g_ptr_array_new();
    for (size_t family = 0; family < G_N_ELEMENTS(families); family++)
        for (const SkepFunction *entry = families[family]; entry->name; entry++) {
            g_ptr_array_add(functions, complete(entry));
            for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
                if (strcmp(aliases[i].of, entry->name) == 0) {
                    SkepFunction *alias = complete(entry);
                    alias->name = aliases[i].name;
                    g_ptr_array_add(functions, alias);
                }
        }
    g_ptr_array_sort(functions, compare_names);
    return functions;
}

const SkepFunction *const *skep_function_list(size_t *n_functions) {
    static GOnce once = G_ONCE_INIT;
    const GPtrArray *functions = g_once(&once, gather, NULL);
    *n_functions = functions->len;
    return (const SkepFunction *const *)functions->pdata;
}

const SkepFunction *skep_function_find(const char *name) {
    size_t n_functions;
    const SkepFunction *const *functions = skep_function_list(&n_functions);
    const SkepFunction *key = &(SkepFunction){.name = name};
    const SkepFunction *const *found = bsearch(&key, functions, n_functions, sizeof(void *), compare_names);
    return found ? *found : NULL;
}
