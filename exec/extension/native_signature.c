#include "exec/extension/native_signature.h"

#include "common/cast.h"
#include "exec/extension/native_columns.h"

/* At the commas that are outside any type. */
static GPtrArray *split_list(const char *text) {
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    int depth = 0;
    text += strspn(text, " ");
    for (const char *start = text, *at = text; *text; at++) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (*at && (*at != ',' || depth > 0))
            continue;
        g_ptr_array_add(items, g_strstrip(g_strndup(start, at - start)));
        start = at + 1;
        if (!*at)
            break;
    }
    return items;
}

static bool check_layout(const SkepType *type, GError **error) {
    return skep_column_holds(type) ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED, "the type %s is not supported in a native function",
                     type->name);
}

bool skep_native_match_arguments(const SkepUdf *udf, uint32_t n_args, const SkepType **types,
                                 GError **error) {
    const char *list = udf->arguments ? udf->arguments : "";
    g_autoptr(GPtrArray) declared = split_list(list);
    bool repeats = declared->len > 1 && g_str_equal(declared->pdata[declared->len - 1], "...");
    uint32_t n_declared = declared->len - repeats;
    if (n_args < n_declared || (n_args > n_declared && !repeats))
        return skep_fail(error, SKEP_ERROR_ARGUMENT_COUNT, "it takes (%s), and got %u argument%s", list,
                         n_args, n_args == 1 ? "" : "s");
    for (uint32_t i = 0; i < n_args; i++) {
        const char *name = declared->pdata[MIN(i, n_declared - 1)];
        const SkepType *type = g_str_equal(name, "any") ? types[i] : skep_type_parse(name, error);
        if (!type || !check_layout(type, error))
            return false;
        if (!skep_cast_is_implicit(types[i], type))
            return skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE, "argument %u must be %s, not %s", i + 1,
                             type->name, types[i]->name);
        types[i] = type;
    }
    return true;
}

const SkepType *skep_native_result_type(const SkepUdf *udf, const char *name, GError **error) {
    const SkepType *type = skep_type_parse(name ? name : "", error);
    if (!type) {
        g_prefix_error(error, "its result: ");
        return NULL;
    }
    if (udf->generate && type->kind != SKEP_TYPE_STRUCT) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "a table function's result must be a struct of its columns, not %s", type->name);
        return NULL;
    }
    return check_layout(type, error) ? type : NULL;
}
