/* Numbers the distinct stored values of a chunk that is being written. */
#pragma once

#include "common/key_table.h"

/* Initialise it as {.budget = budget}. */
typedef struct {
    SkepBudget *budget;
    SkepKeyTable *table;
    bool holds_reals;

    /* The code, or UINT32_MAX, of each integer from `first` on, or else of each entry of the input's
     * dictionary */
    SkepBuffer memo;
    size_t memo_length;
    int64_t first;
    uint64_t dictionary_id;
} SkepParquetDictionary;

/* Writes the code of each value of a vector that has rows and no NULLs. */
bool skep_parquet_dictionary_add(SkepParquetDictionary *dictionary, const SkepVector *vector, uint32_t *codes,
                                 SkepArena *arena, GError **error);
uint32_t skep_parquet_dictionary_count(const SkepParquetDictionary *dictionary);
/* The values of some codes (NULL: all), FLAT. They are borrowed until the dictionary changes. */
const SkepVector *skep_parquet_dictionary_values(const SkepParquetDictionary *dictionary,
                                                 const SkepSelection *codes, SkepArena *arena);
/* Empties it and gives its memory back. */
void skep_parquet_dictionary_clear(SkepParquetDictionary *dictionary);
