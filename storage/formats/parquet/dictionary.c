/* A column that repeats itself is as a rule a narrow range of integers, or has a dictionary already. Either
 * indexes a memo, so only the values that are new to it are hashed. */
#include "storage/formats/parquet/dictionary.h"

#define UNKNOWN UINT32_MAX
/* Starting a memo must cost little beside the rows that it is started for. */
#define MEMO_LENGTH_PER_ROW 16

static bool start_memo(SkepParquetDictionary *dictionary, int64_t first, size_t length,
                       uint64_t dictionary_id, GError **error) {
    if (!skep_buffer_reserve(&dictionary->memo, dictionary->budget, length * sizeof(uint32_t), error))
        return false;
    memset(dictionary->memo.data, 0xff, length * sizeof(uint32_t));
    dictionary->first = first;
    dictionary->memo_length = length;
    dictionary->dictionary_id = dictionary_id;
    return true;
}

/* Sets `*fits` if the memo has a place for each row, starting another if that pays. */
static bool fit_memo(SkepParquetDictionary *dictionary, const SkepVector *vector, bool *fits,
                     GError **error) {
    size_t longest = (size_t)vector->n_rows * MEMO_LENGTH_PER_ROW;
    int64_t min, max;
    *fits = false;
    if (vector->shape == SKEP_SHAPE_DICTIONARY) {
        bool is_known = vector->dictionary_id && vector->dictionary_id == dictionary->dictionary_id;
        *fits = is_known || vector->dictionary->n_rows <= longest;
        return is_known || !*fits ||
               start_memo(dictionary, 0, vector->dictionary->n_rows, vector->dictionary_id, error);
    }
    if (vector->shape != SKEP_SHAPE_FLAT || vector->phys > SKEP_PHYS_I64 ||
        !skep_vector_range(vector, &min, &max) || min < INT64_MIN / 2 || max >= INT64_MAX / 2)
        return true;
    int64_t margin = (max - min) / 8;
    bool is_known = !dictionary->dictionary_id && min >= dictionary->first &&
                    max < dictionary->first + (int64_t)dictionary->memo_length;
    *fits = is_known || (uint64_t)(max - min) < longest;
    return is_known || !*fits ||
           start_memo(dictionary, min - margin, (size_t)(max - min + 2 * margin + 1), 0, error);
}

SKEP_INLINE uint32_t recall_rows(const uint32_t *restrict memo, int64_t first, const void *keys,
                                 SkepPhys phys, size_t n_rows, uint32_t *restrict codes) {
    uint32_t greatest = 0;
    for (size_t i = 0; i < n_rows; i++) {
        codes[i] = memo[skep_load(keys, phys, i) - first];
        greatest |= codes[i];
    }
    return greatest;
}

/* Returns whether every code was known. */
static bool recall(const SkepParquetDictionary *dictionary, const SkepVector *vector, uint32_t *codes) {
    uint32_t greatest;
    SKEP_WITH_WIDTH(vector->phys, width,
                    greatest = recall_rows(dictionary->memo.data, dictionary->first, vector->data, width,
                                           vector->n_rows, codes));
    return greatest != UNKNOWN;
}

/* Looks up one row of each key that the memo lacks. */
static bool learn(SkepParquetDictionary *dictionary, const SkepVector *vector, const uint32_t *codes,
                  SkepArena *arena, GError **error) {
    uint32_t *memo = dictionary->memo.data, *rows = skep_arena_array(arena, uint32_t, vector->n_rows), n = 0;
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        rows[n] = row;
        n += codes[row] == UNKNOWN;
    }
    SkepSelection fresh = {.rows = rows};
    for (uint32_t i = 0; i < n; i++) {
        uint32_t *code = &memo[skep_load(vector->data, vector->phys, rows[i]) - dictionary->first];
        rows[fresh.n_rows] = rows[i];
        fresh.n_rows += *code == UNKNOWN;
        *code = 0;
    }
    const SkepVector *values = skep_vector_flatten(arena, skep_vector_take(arena, vector, &fresh));
    uint32_t *learnt = skep_arena_array(arena, uint32_t, fresh.n_rows);
    if (!skep_key_table_add(dictionary->table, &values, learnt, arena, error))
        return false;
    for (uint32_t i = 0; i < fresh.n_rows; i++)
        memo[skep_load(vector->data, vector->phys, rows[i]) - dictionary->first] = learnt[i];
    return true;
}

bool skep_parquet_dictionary_add(SkepParquetDictionary *dictionary, const SkepVector *vector, uint32_t *codes,
                                 SkepArena *arena, GError **error) {
    SkepPhys phys = (vector->shape == SKEP_SHAPE_DICTIONARY ? vector->dictionary : vector)->phys;
    dictionary->holds_reals = phys == SKEP_PHYS_F64;
    if (dictionary->holds_reals) /* by their bits, which tell the two zeros apart */
        vector =
            skep_vector_wrap(arena, SKEP_PHYS_I64, vector->n_rows, skep_vector_flatten(arena, vector)->data);
    if (!dictionary->table) {
        const SkepType *type =
            phys == SKEP_PHYS_STRING ? skep_type(SKEP_TYPE_BINARY) : skep_type_decimal(SKEP_MAX_PRECISION, 0);
        dictionary->table = skep_key_table_new(1, &type, dictionary->budget);
    }
    bool fits;
    if (!fit_memo(dictionary, vector, &fits, error))
        return false;
    if (!fits)
        return skep_key_table_add(dictionary->table, &vector, codes, arena, error);
    return recall(dictionary, vector, codes) ||
           (learn(dictionary, vector, codes, arena, error) && recall(dictionary, vector, codes));
}

uint32_t skep_parquet_dictionary_count(const SkepParquetDictionary *dictionary) {
    return dictionary->table ? skep_key_table_count(dictionary->table) : 0;
}

const SkepVector *skep_parquet_dictionary_values(const SkepParquetDictionary *dictionary,
                                                 const SkepSelection *codes, SkepArena *arena) {
    const SkepVector *values = skep_vector_take(arena, skep_key_table_column(dictionary->table, 0), codes);
    if (!dictionary->holds_reals)
        return values;
    return skep_vector_wrap(arena, SKEP_PHYS_F64, values->n_rows,
                            skep_vector_resize(arena, values, SKEP_PHYS_I64)->data);
}

void skep_parquet_dictionary_clear(SkepParquetDictionary *dictionary) {
    skep_key_table_free(dictionary->table);
    skep_buffer_clear(&dictionary->memo);
    *dictionary = (SkepParquetDictionary){.budget = dictionary->budget};
}
