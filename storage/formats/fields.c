/* Shared by the formats whose files name their columns. */
#include "storage/formats/fields.h"

const SkepType *skep_type_of_fields(SkepTypeKind kind, uint32_t n_fields, const SkepField *fields) {
    g_autoptr(GPtrArray) children = g_ptr_array_new(), names = g_ptr_array_new();
    for (uint32_t i = 0; i < n_fields; i++) {
        if (!fields[i].type)
            return NULL;
        g_ptr_array_add(children, (void *)fields[i].type);
        g_ptr_array_add(names, (void *)fields[i].name);
    }
    return skep_type_nested(kind, n_fields, (const SkepType *const *)children->pdata,
                            (const char *const *)names->pdata);
}

char *skep_fold_name(const char *name, size_t length) {
    return g_utf8_validate_len(name, length, NULL) ? g_utf8_strdown(name, (gssize)length)
                                                   : g_strndup(name, length);
}
