/* Numbers distinct keys 0, 1, 2... in the order they are first seen, and keeps them as columns. NULLs are
 * equal. One thread at a time. */
#pragma once

#include "common/builder.h"

typedef struct SkepKeyTable SkepKeyTable;

SkepKeyTable *skep_key_table_new(uint32_t n_keys, const SkepType *const *types, SkepBudget *budget);
void skep_key_table_free(SkepKeyTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepKeyTable, skep_key_table_free)

/* Writes each row's number, adding the keys that are new. After an error, only free is legal. */
bool skep_key_table_add(SkepKeyTable *table, const SkepVector *const *keys, uint32_t *numbers,
                        SkepArena *scratch, GError **error);
/* The same, given the keys' skep_hash_rows() under SKEP_KEY_TABLE_SEED, of which it uses the high halves. */
#define SKEP_KEY_TABLE_SEED 0
bool skep_key_table_add_hashed(SkepKeyTable *table, const SkepVector *const *keys, const uint64_t *hashes,
                               uint32_t *numbers, SkepArena *scratch, GError **error);
/* Adds keys that the caller knows to be distinct and new. They are hashed only if some key is later looked
 * up. */
bool skep_key_table_append(SkepKeyTable *table, const SkepVector *const *keys, const SkepSelection *rows,
                           SkepArena *scratch, GError **error);
/* The rows whose key is in the table. */
uint64_t *skep_key_table_contains(SkepKeyTable *table, const SkepVector *const *keys, SkepArena *arena,
                                  GError **error);

uint32_t skep_key_table_count(const SkepKeyTable *table);
/* One key of every entry, by number; valid until the table next changes. */
const SkepVector *skep_key_table_column(const SkepKeyTable *table, uint32_t key);
/* The bytes that its entries take, without spare capacity. */
size_t skep_key_table_size(const SkepKeyTable *table);
/* Empties it, keeping its buffers. */
void skep_key_table_reset(SkepKeyTable *table);
