/* Matching partitions against a clause. Values compare in their key's type, so that 9 < 10 and 01 = 1. */
#include "server/commands/partition_spec.h"
#include "common/compare.h"
#include "common/value_text.h"
#include "storage/metastore/partition_name.h"
#include "storage/metastore/partition_search.h"

typedef struct {
    uint32_t key;
    SkepAstComparison op;
    bool is_like;
    const char *value; /* as text; NULL if the clause gives none */
} Term;

static Term *bind_terms(SkepCommand *command, const SkepAstPartition *spec, GError **error) {
    const SkepTable *table = command->table;
    if (!table->n_partition_keys) {
        skep_set_error(error, SKEP_ERROR_NOT_PARTITIONED, spec ? spec->pos : SKEP_NO_POS,
                       "Table %s is not a partitioned table", table->name);
        return NULL;
    }
    uint32_t n_terms = spec ? spec->n_keys : 0;
    Term *terms = skep_arena_new0(command->arena, Term, n_terms);
    for (uint32_t i = 0; i < n_terms; i++) {
        const struct SkepAstPartitionKey *key = &spec->keys[i];
        int64_t field = skep_table_find_field(table, key->name.text);
        if (field < table->n_fields) {
            skep_set_error(error, SKEP_ERROR_SEMANTIC, key->name.pos,
                           "Partition spec contains non-partition columns: '%s'", key->name.spelling);
            return NULL;
        }
        terms[i] = (Term){.key = (uint32_t)field - table->n_fields, .op = key->op, .is_like = key->is_like};
        if (!key->value)
            continue;
        const SkepType *type = key->is_like ? skep_type(SKEP_TYPE_STRING) : table->fields[field].type;
        terms[i].value = skep_bind_partition_value(&command->context, key, type, error);
        if (!terms[i].value)
            return NULL;
        if (key->op != SKEP_AST_EQ && key->op != SKEP_AST_NE &&
            g_str_equal(terms[i].value, SKEP_DEFAULT_PARTITION)) {
            skep_set_error(error, SKEP_ERROR_SEMANTIC, key->name.pos,
                           "Only '=' and '!=' are allowed for the default partition");
            return NULL;
        }
    }
    return terms;
}

/* Those of the leading keys that the terms fix. */
static const char **fixed_values(SkepCommand *command, uint32_t n_terms, const Term *terms,
                                 uint32_t *n_values) {
    const char **values = skep_arena_new0(command->arena, const char *, command->table->n_partition_keys + 1);
    for (uint32_t i = 0; i < n_terms; i++)
        if (terms[i].op == SKEP_AST_EQ && !terms[i].is_like)
            values[terms[i].key] = terms[i].value;
    for (*n_values = 0; values[*n_values];)
        ++*n_values;
    return values;
}

const char **skep_partition_spec_values(SkepCommand *command, const SkepAstPartition *spec, GError **error) {
    const Term *terms = bind_terms(command, spec, error);
    if (!terms)
        return NULL;
    uint32_t n_values;
    const char **values = fixed_values(command, spec->n_keys, terms, &n_values);
    if (n_values == command->table->n_partition_keys && n_values == spec->n_keys)
        return values;
    skep_set_error(error, SKEP_ERROR_SEMANTIC, spec->pos,
                   "The partition spec doesn't contain all (%u) partition columns, each once with a value",
                   command->table->n_partition_keys);
    return NULL;
}

const char *skep_partition_spec_name(SkepCommand *command, const SkepAstPartition *spec, GError **error) {
    const char **values = skep_partition_spec_values(command, spec, error);
    return values ? skep_partition_name(command->table, spec->n_keys, values, command->arena) : NULL;
}

/* NULL for the default partition, and for text that is no value of the type. */
static const SkepVector *typed_value(SkepCommand *command, const char *text, const SkepType *type) {
    if (!text || g_str_equal(text, SKEP_DEFAULT_PARTITION))
        return NULL;
    SkepValue value = skep_parse_value(text, strlen(text), type, &command->request->environment);
    return value.is_null ? NULL : skep_vector_constant(command->arena, type, &value, 1);
}

/* GLib's patterns have no escape, so a plain * or ? is spelled as a byte that UTF-8 never has. */
static char plain_byte(char byte) {
    return (char)(byte == '*' ? '\xfe' : byte == '?' ? '\xff' : byte);
}

static bool is_like(const char *text, const char *pattern) {
    g_autoptr(GString) glob = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' || *at == '_')
            g_string_append_c(glob, *at == '%' ? '*' : '?');
        else
            g_string_append_c(glob, plain_byte(*at == '\\' && (at[1] == '%' || at[1] == '_') ? *++at : *at));
    }
    g_autofree char *plain = g_strdup(text);
    for (char *at = plain; *at; at++)
        *at = plain_byte(*at);
    return g_pattern_match_simple(glob->str, plain);
}

static bool term_holds(SkepCommand *command, const Term *term, const char *const *values) {
    if (!term->value)
        return true;
    const SkepType *type = command->table->fields[command->table->n_fields + term->key].type;
    const char *text = values[term->key];
    if (term->is_like)
        return text && !g_str_equal(text, SKEP_DEFAULT_PARTITION) && is_like(text, term->value);
    SkepArenaMark mark = skep_arena_mark(command->arena);
    const SkepVector *left = typed_value(command, text, type),
                     *right = typed_value(command, term->value, type);
    bool ordered = left && right;
    int order = ordered ? skep_row_order(left, 0, right, 0)
                        : strcmp(text ? text : SKEP_DEFAULT_PARTITION, term->value);
    skep_arena_release(command->arena, mark);
    switch (term->op) {
    case SKEP_AST_NE:
        return order != 0 && left;
    case SKEP_AST_LT:
        return ordered && order < 0;
    case SKEP_AST_LE:
        return ordered && order <= 0;
    case SKEP_AST_GT:
        return ordered && order > 0;
    case SKEP_AST_GE:
        return ordered && order >= 0;
    default:
        return order == 0;
    }
}

static bool terms_hold(SkepCommand *command, uint32_t n_terms, const Term *terms, const char *const *values) {
    bool hold = true;
    for (uint32_t i = 0; i < n_terms && hold; i++)
        hold = term_holds(command, &terms[i], values);
    return hold;
}

bool skep_partition_spec_filter(SkepCommand *command, const SkepAstPartition *spec, SkepNameList *names,
                                const char **companions, GError **error) {
    const Term *terms = bind_terms(command, spec, error);
    if (!terms)
        return false;
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < names->n_names; i++) {
        const char **values = skep_partition_name_parse(command->table, names->names[i], command->arena);
        if (!values || !terms_hold(command, spec->n_keys, terms, values))
            continue;
        if (companions)
            companions[n_kept] = companions[i];
        names->names[n_kept++] = names->names[i];
    }
    names->n_names = n_kept;
    return true;
}

bool skep_partition_spec_select(SkepCommand *command, const SkepAstPartition *spec, bool needs_match,
                                SkepNameList *names, GError **error) {
    const SkepTable *table = command->table;
    const Term *terms = bind_terms(command, spec, error);
    if (!terms)
        return false;
    uint32_t n_terms = spec ? spec->n_keys : 0, n_fixed, n_before = names->n_names;
    const char **fixed = fixed_values(command, n_terms, terms, &n_fixed);
    const char *prefix = skep_partition_name(table, n_fixed, fixed, command->arena);
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepPartitionList list;
    SkepKeyFilter *filters = skep_arena_new0(arena, SkepKeyFilter, table->n_partition_keys);
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        filters[k] = (SkepKeyFilter){.n_values = fixed[k] != NULL, .values = &fixed[k]};
    if (!skep_catalog_search_partitions(command->catalog, table, filters, arena, &list, error))
        return false;
    for (uint32_t i = 0; i < list.n_partitions; i++) {
        if (terms_hold(command, n_terms, terms, list.partitions[i].values))
            skep_arena_append(command->arena, names->names, names->n_names,
                              skep_arena_strdup(command->arena, list.partitions[i].name));
    }
    return !needs_match || names->n_names > n_before ||
           skep_fail_at(error, SKEP_ERROR_NO_PARTITION, spec ? spec->pos : SKEP_NO_POS,
                        "Partition not found %s", prefix);
}
