/* Plain LRU thrashes on scans that are larger than the cache: each evicts what the next needs. So a full
 * cache admits nothing, and after a task that was refused room only cold segments are evicted, for the next
 * to use. A segment is cold if it has been idle for minutes, or while scans missed twice the cache's size. */
#include "exec/cache/ledger.h"

#include <unistd.h>

#define COLD_MICROS (120 * G_TIME_SPAN_SECOND)
#define COLD_CAPACITIES 2
#define MAX_SEGMENTS 2048 /* each is a descriptor here and a mapping in every worker */

typedef struct {
    SkepSegmentHandle handle;
    size_t n_bytes;
    uint64_t number; /* in the order of publication, from 1 */
    const SkepPins *publisher;
    uint32_t n_pins;
    bool is_evicted;
    GList link;
    int64_t used_micros;
    uint64_t refused_at_use; /* the ledger's `refused_bytes` when it was last used */
} Segment;

struct SkepLedger {
    GMutex lock;
    size_t capacity_bytes, used_bytes;
    uint64_t refused_bytes; /* ever */
    uint64_t n_published, n_evicted;
    GHashTable *live; /* by id */
    GQueue order;     /* the same, most recently used first */
};

SkepLedger *skep_ledger_new(size_t capacity_bytes) {
    SkepLedger *ledger = g_new0(SkepLedger, 1);
    ledger->capacity_bytes = capacity_bytes;
    ledger->live = g_hash_table_new(g_int64_hash, g_int64_equal);
    return ledger;
}

static void free_if_unused(SkepLedger *ledger, Segment *segment) {
    if (!segment->is_evicted || segment->n_pins)
        return;
    ledger->used_bytes -= segment->n_bytes;
    if (segment->handle.fd >= 0)
        close(segment->handle.fd);
    g_free(segment);
}

static void evict(SkepLedger *ledger, Segment *segment) {
    g_hash_table_remove(ledger->live, &segment->handle.id);
    g_queue_unlink(&ledger->order, &segment->link);
    segment->is_evicted = true;
    ledger->n_evicted++;
    free_if_unused(ledger, segment);
}

static void pin(SkepPins *pins, Segment *segment) {
    if (!pins->segments)
        pins->segments = g_ptr_array_new();
    g_ptr_array_add(pins->segments, segment);
    segment->n_pins++;
}

static void unpin(SkepLedger *ledger, SkepPins *pins, uint32_t index) {
    Segment *segment = g_ptr_array_remove_index_fast(pins->segments, index);
    if (segment->publisher == pins)
        segment->publisher = NULL;
    segment->n_pins--;
    free_if_unused(ledger, segment);
}

void skep_ledger_free(SkepLedger *ledger) {
    while (ledger->order.head)
        evict(ledger, ledger->order.head->data);
    g_hash_table_unref(ledger->live);
    g_free(ledger);
}

static size_t room_bytes(const SkepLedger *ledger) {
    return ledger->capacity_bytes - MIN(ledger->used_bytes, ledger->capacity_bytes);
}

size_t skep_ledger_room(SkepLedger *ledger) {
    g_mutex_lock(&ledger->lock);
    size_t room = room_bytes(ledger);
    g_mutex_unlock(&ledger->lock);
    return room;
}

bool skep_ledger_publish(SkepLedger *ledger, SkepPins *pins, SkepSegmentHandle handle, size_t n_bytes) {
    Segment *segment = g_new(Segment, 1);
    g_mutex_lock(&ledger->lock);
    *segment = (Segment){.handle = handle,
                         .n_bytes = n_bytes,
                         .number = ++ledger->n_published,
                         .publisher = pins,
                         .link.data = segment,
                         .used_micros = g_get_monotonic_time(),
                         .refused_at_use = ledger->refused_bytes};
    pin(pins, segment);
    g_hash_table_insert(ledger->live, &segment->handle.id, segment);
    g_queue_push_head_link(&ledger->order, &segment->link);
    ledger->used_bytes += n_bytes;
    bool is_kept = handle.fd >= 0 && ledger->used_bytes <= ledger->capacity_bytes;
    if (!is_kept)
        evict(ledger, segment);
    g_mutex_unlock(&ledger->lock);
    return is_kept;
}

static bool is_cold(const SkepLedger *ledger, const Segment *segment, int64_t now_micros) {
    return now_micros - segment->used_micros > COLD_MICROS ||
           (ledger->refused_bytes - segment->refused_at_use) / COLD_CAPACITIES > ledger->capacity_bytes;
}

bool skep_ledger_record_use(SkepLedger *ledger, const GArray *used_ids, size_t refused_bytes,
                            int64_t now_micros) {
    g_mutex_lock(&ledger->lock);
    ledger->refused_bytes += refused_bytes;
    for (uint32_t i = 0; i < used_ids->len; i++) {
        Segment *segment = g_hash_table_lookup(ledger->live, &g_array_index(used_ids, uint64_t, i));
        if (!segment)
            continue;
        segment->used_micros = now_micros;
        segment->refused_at_use = ledger->refused_bytes;
        g_queue_unlink(&ledger->order, &segment->link);
        g_queue_push_head_link(&ledger->order, &segment->link);
    }
    size_t freed_bytes = 0, wanted_bytes = refused_bytes - MIN(refused_bytes, room_bytes(ledger));
    while (ledger->order.tail) {
        Segment *oldest = ledger->order.tail->data;
        if (ledger->order.length <= MAX_SEGMENTS &&
            (freed_bytes >= wanted_bytes || !is_cold(ledger, oldest, now_micros)))
            break;
        freed_bytes += oldest->n_bytes;
        evict(ledger, oldest);
    }
    g_mutex_unlock(&ledger->lock);
    return freed_bytes > 0;
}

void skep_ledger_unpin_evicted(SkepLedger *ledger, SkepPins *pins, GArray *ids) {
    g_mutex_lock(&ledger->lock);
    if (pins->segments && pins->n_evicted != ledger->n_evicted) {
        for (uint32_t i = pins->segments->len; i-- > 0;) {
            const Segment *segment = pins->segments->pdata[i];
            if (segment->is_evicted) {
                g_array_append_val(ids, segment->handle.id);
                unpin(ledger, pins, i);
            }
        }
    }
    pins->n_evicted = ledger->n_evicted;
    g_mutex_unlock(&ledger->lock);
}

void skep_ledger_pin_new(SkepLedger *ledger, SkepPins *pins, GArray *handles) {
    g_mutex_lock(&ledger->lock);
    for (GList *link = ledger->order.head; link && pins->n_published != ledger->n_published;
         link = link->next) {
        Segment *segment = link->data;
        if (segment->number > pins->n_published && segment->publisher != pins) {
            pin(pins, segment);
            g_array_append_val(handles, segment->handle);
        }
    }
    pins->n_published = ledger->n_published;
    g_mutex_unlock(&ledger->lock);
}

void skep_ledger_leave(SkepLedger *ledger, SkepPins *pins) {
    g_mutex_lock(&ledger->lock);
    for (uint32_t i = pins->segments ? pins->segments->len : 0; i-- > 0;)
        unpin(ledger, pins, i);
    g_mutex_unlock(&ledger->lock);
    g_clear_pointer(&pins->segments, g_ptr_array_unref);
}
