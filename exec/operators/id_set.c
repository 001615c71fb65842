/* A hash table of runs. Its own memory is small beside theirs, which is charged. */
#include "exec/operators/id_set.h"

#include "common/bits.h"

#include <string.h>
#include <xxhash.h>

#define RUN_SHIFT 12
#define RUN_ROWS (1 << RUN_SHIFT)

typedef struct {
    int64_t write, bucket, number;
} Key;

typedef struct {
    Key key;
    uint64_t bits[RUN_ROWS / 64];
} Run;

static guint hash_key(gconstpointer key) {
    return (guint)XXH3_64bits(key, sizeof(Key));
}

static gboolean keys_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(Key)) == 0;
}

static Key key_of(const SkepIds *ids, uint32_t row) {
    return (Key){ids->writes[row], ids->buckets[row], ids->rows[row] >> RUN_SHIFT};
}

SKEP_INLINE bool has_key(const SkepIds *ids, uint32_t row, Key key) {
    return ids->rows[row] >> RUN_SHIFT == key.number && ids->writes[row] == key.write &&
           ids->buckets[row] == key.bucket;
}

static Run *need_run(SkepIdSet *set, Key key, GError **error) {
    if (!set->runs) {
        set->runs = g_hash_table_new(hash_key, keys_equal);
        set->first_write = set->last_write = key.write;
    }
    Run *run = g_hash_table_lookup(set->runs, &key);
    if (run || !(run = skep_heap_alloc(&set->heap, sizeof *run, _Alignof(Run), error)))
        return run;
    *run = (Run){.key = key};
    g_hash_table_add(set->runs, run);
    set->first_write = MIN(set->first_write, key.write);
    set->last_write = MAX(set->last_write, key.write);
    return run;
}

bool skep_id_set_add(SkepIdSet *set, const SkepIds *ids, const uint64_t *chosen, GError **error) {
    Run *run = NULL;
    for (uint32_t row = 0; row < ids->n_rows; row++) {
        if (!skep_bit_get(chosen, row))
            continue;
        if (!(run && has_key(ids, row, run->key)) && !(run = need_run(set, key_of(ids, row), error)))
            return false;
        skep_bit_set(run->bits, ids->rows[row] & (RUN_ROWS - 1));
    }
    return true;
}

bool skep_id_set_may_have_writes(const SkepIdSet *set, int64_t first, int64_t last) {
    return set->runs && first <= set->last_write && last >= set->first_write;
}

void skep_id_set_strike(const SkepIdSet *set, const SkepIds *ids, uint64_t *bits) {
    for (uint32_t row = 0; set->runs && row < ids->n_rows;) {
        Key key = key_of(ids, row);
        const Run *run = g_hash_table_lookup(set->runs, &key);
        for (; row < ids->n_rows && has_key(ids, row, key); row++)
            if (run)
                bits[row / 64] &=
                    ~((uint64_t)skep_bit_get(run->bits, ids->rows[row] & (RUN_ROWS - 1)) << row % 64);
    }
}

void skep_id_set_clear(SkepIdSet *set) {
    g_clear_pointer(&set->runs, g_hash_table_unref);
    skep_heap_clear(&set->heap);
}
