/* Entries go down the type together. One that meets a NULL or an empty list stays behind at that level, so
 * the entries still going are always the rows of the vector in hand, in order. */
#include "storage/formats/parquet/shred.h"

#include "common/list.h"

const char *skep_parquet_repeated_name(const SkepType *type) {
    return type->kind == SKEP_TYPE_MAP ? "key_value" : "list";
}

const char *skep_parquet_child_name(const SkepType *type, uint32_t child) {
    if (type->kind == SKEP_TYPE_STRUCT)
        return type->child_names[child];
    return type->kind == SKEP_TYPE_ARRAY ? "element" : child == 0 ? "key" : "value";
}

/* `at` describes the column as if it were a leaf. */
static bool add_leaves(GArray *leaves, SkepParquetStaging at, GError **error) {
    const SkepType *type = at.field.type;
    if (!skep_type_is_nested(type) || type->kind == SKEP_TYPE_UNION) {
        at.path = g_ptr_array_copy(at.path, NULL, NULL);
        bool ok = skep_parquet_staging_init(&at, error);
        g_array_append_val(leaves, at);
        return ok;
    }
    gint length = (gint)at.path->len;
    bool is_list = type->phys == SKEP_PHYS_LIST;
    for (uint32_t i = 0; i < type->n_children; i++) {
        SkepParquetStaging child = at;
        child.field.type = type->children[i];
        child.max_definition += is_list + !skep_parquet_is_required(type, i);
        child.max_repetition += is_list;
        if (is_list)
            g_ptr_array_add(at.path, (void *)skep_parquet_repeated_name(type));
        g_ptr_array_add(at.path, (void *)skep_parquet_child_name(type, i));
        if (!add_leaves(leaves, child, error))
            return false;
        g_ptr_array_set_size(at.path, length);
    }
    return true;
}

bool skep_parquet_add_leaves(GArray *leaves, const SkepField *field, const SkepParquetWriteOptions *options,
                             SkepBudget *budget, GError **error) {
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_ptr_array_add(path, (void *)field->name);
    return add_leaves(
        leaves,
        (SkepParquetStaging){
            .field = *field, .path = path, .max_definition = 1, .options = options, .budget = budget},
        error);
}

typedef struct {
    SkepParquetTimes *times;
    uint32_t n_rows; /* of the table */
    SkepParquetLevels levels;
    uint8_t definition, repetition; /* that the entries still going have reached */
} Entries;

/* Returns the vector as it is stored, without its NULLs. */
static const SkepVector *pass_optional(Entries *entries, const SkepType *type, const SkepVector *vector,
                                       SkepArena *arena) {
    vector = skep_parquet_store(entries->times, type, vector, arena);
    uint32_t n_levels = entries->levels.n_levels;
    const uint8_t *before = entries->levels.definitions;
    uint8_t *after = skep_arena_buffer(arena, n_levels), going = entries->definition++;
    entries->levels.definitions = after;
    if (!vector->valid) {
        for (size_t i = 0; i < n_levels; i++)
            after[i] = before[i] + (before[i] == going);
        return vector;
    }
    uint64_t *valid = skep_bits_copy(arena, skep_vector_validity(arena, vector), vector->n_rows);
    for (size_t i = 0, row = 0; i < n_levels; i++)
        after[i] = before[i] + (before[i] == going && skep_bit_get(valid, row++));
    SkepSelection present = skep_selection_from_mask(arena, valid, vector->n_rows);
    return skep_vector_take(arena, vector, &present);
}

/* Turns each entry of a packed list into one for each element. */
static void pass_repeated(Entries *entries, const SkepVector *list, SkepArena *arena) {
    SkepParquetLevels before = entries->levels;
    size_t most = (size_t)before.n_levels + list->children[0]->n_rows;
    uint8_t *repetitions = skep_arena_buffer(arena, most), *definitions = skep_arena_buffer(arena, most);
    uint8_t going = entries->definition++;
    entries->repetition++;
    const SkepSpan *span = list->data;
    uint32_t n = 0;
    for (uint32_t i = 0; i < before.n_levels; i++) {
        uint32_t length = before.definitions[i] == going ? span++->length : 0;
        memset(repetitions + n, entries->repetition, length);
        memset(definitions + n, entries->definition, length);
        repetitions[n] = before.repetitions[i];
        definitions[n] = before.definitions[i] + (length > 0);
        n += MAX(length, 1);
    }
    entries->levels = (SkepParquetLevels){n, repetitions, definitions};
}

/* The vector has no NULLs. */
static bool shred(SkepParquetStaging **leaf, Entries entries, const SkepType *type, const SkepVector *vector,
                  SkepArena *arena, GError **error) {
    if (!skep_type_is_nested(type))
        return skep_parquet_staging_append((*leaf)++, entries.n_rows, &entries.levels, vector, arena, error);
    if (type->phys == SKEP_PHYS_LIST) {
        vector = skep_vector_pack_list(arena, vector);
        pass_repeated(&entries, vector, arena);
    }
    for (uint32_t i = 0; i < type->n_children; i++) {
        Entries below = entries;
        const SkepVector *present = pass_optional(&below, type->children[i], vector->children[i], arena);
        bool is_required = skep_parquet_is_required(type, i);
        if (is_required && present->n_rows < vector->children[i]->n_rows)
            return skep_fail(error, SKEP_ERROR_DATA,
                             "A map in column %s has a NULL key, which Parquet cannot hold",
                             (*leaf)->field.name);
        if (!shred(leaf, is_required ? entries : below, type->children[i], present, arena, error))
            return false;
    }
    return true;
}

bool skep_parquet_shred(SkepParquetStaging **leaf, SkepParquetTimes *times, const SkepType *type,
                        const SkepVector *vector, SkepArena *arena, GError **error) {
    const uint8_t *zeros = skep_arena_alloc(arena, vector->n_rows);
    Entries entries = {.times = times, .n_rows = vector->n_rows, .levels = {vector->n_rows, zeros, zeros}};
    const SkepVector *present = pass_optional(&entries, type, vector, arena);
    return shred(leaf, entries, type, present, arena, error);
}
