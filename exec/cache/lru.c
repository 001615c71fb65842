/* A hash table whose entries are also the links of a queue. */
#include "exec/cache/lru.h"

#define ENTRY_OVERHEAD_BYTES 128

typedef struct {
    SkepDigest key;
    GList link;
    void *value;
    size_t n_bytes;
} Entry;

void *skep_lru_get(SkepLru *lru, SkepDigest key) {
    g_mutex_lock(&lru->lock);
    Entry *entry = lru->entries ? g_hash_table_lookup(lru->entries, &key) : NULL;
    void *value = NULL;
    if (entry) {
        g_queue_unlink(&lru->order, &entry->link);
        g_queue_push_head_link(&lru->order, &entry->link);
        value = g_atomic_rc_box_acquire(entry->value);
    }
    g_mutex_unlock(&lru->lock);
    return value;
}

static void shrink(SkepLru *lru, size_t n_bytes) {
    while (lru->used_bytes > n_bytes) {
        Entry *oldest = g_queue_pop_tail_link(&lru->order)->data;
        lru->used_bytes -= oldest->n_bytes;
        lru->release(oldest->value);
        g_hash_table_remove(lru->entries, oldest);
    }
}

void skep_lru_put(SkepLru *lru, SkepDigest key, void *value, size_t n_bytes) {
    g_mutex_lock(&lru->lock);
    if (!lru->entries)
        lru->entries = g_hash_table_new_full(skep_digest_hash, skep_digest_equal, g_free, NULL);
    if (!g_hash_table_contains(lru->entries, &key)) {
        Entry *entry = g_new(Entry, 1);
        *entry =
            (Entry){key, {.data = entry}, g_atomic_rc_box_acquire(value), n_bytes + ENTRY_OVERHEAD_BYTES};
        g_hash_table_add(lru->entries, entry);
        g_queue_push_head_link(&lru->order, &entry->link);
        lru->used_bytes += entry->n_bytes;
        shrink(lru, lru->limit_bytes);
    }
    g_mutex_unlock(&lru->lock);
}

void skep_lru_clear(SkepLru *lru) {
    g_mutex_lock(&lru->lock);
    shrink(lru, 0);
    g_clear_pointer(&lru->entries, g_hash_table_unref);
    g_mutex_unlock(&lru->lock);
}
