/* Shared by the formats whose files name their columns. */
#include "storage/formats/fields.h"

const SkepType *skep_type_of_fields(SkepTypeKind kind, uint32_t n_fields, const SkepField *fields) {
    g_autofree const SkepType **children = g_new(const SkepType *, n_fields);
    g_autofree const char **names = g_new(const char *, n_fields);
    for (uint32_t i = 0; i < n_fields; i++) {
        if (!fields[i].type)
            return NULL;
        children[i] = fields[i].type;
        names[i] = fields[i].name;
    }
    return skep_type_nested(kind, n_fields, children, names);
}

char *skep_fold_name(const char *name, size_t length) {
    return g_utf8_validate_len(name, length, NULL) ? g_utf8_strdown(name, (gssize)length)
                                                   : g_strndup(name, length);
}
