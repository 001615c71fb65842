/* The lead must cover a request's latency, tens of milliseconds, in which a thread reads many blocks. */
#include "exec/operators/lookahead.h"

#define LEAD_BYTES_PER_THREAD ((size_t)16 << 20)
#define MAX_LEAD_ITEMS 64

typedef struct {
    SkepInput *input;
    size_t n_bytes;
} Item;

struct SkepLookahead {
    GMutex lock;
    size_t n_items, n_requested;
    size_t lead_bytes, max_lead_bytes, n_lead_items, max_lead_items; /* requested, and not taken */
    Item items[];
};

SkepLookahead *skep_lookahead_new(size_t n_items, uint32_t n_threads, bool may_stop) {
    SkepLookahead *lookahead = g_malloc0(sizeof *lookahead + n_items * sizeof(Item));
    g_mutex_init(&lookahead->lock);
    lookahead->n_items = n_items;
    lookahead->max_lead_bytes = LEAD_BYTES_PER_THREAD * n_threads;
    lookahead->max_lead_items = may_stop ? 0 : MAX_LEAD_ITEMS;
    return lookahead;
}

static bool has_room(const SkepLookahead *lookahead) {
    return lookahead->n_requested < lookahead->n_items && lookahead->lead_bytes < lookahead->max_lead_bytes &&
           lookahead->n_lead_items < lookahead->max_lead_items;
}

SkepInput *skep_lookahead_take(SkepLookahead *lookahead, size_t item, SkepLookaheadRequest request,
                               void *data) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lookahead->lock);
    while (lookahead->n_requested <= item || has_room(lookahead)) {
        Item *next = &lookahead->items[lookahead->n_requested];
        next->input = request(data, lookahead->n_requested++, &next->n_bytes);
        lookahead->lead_bytes += next->n_bytes;
        lookahead->n_lead_items++;
    }
    lookahead->lead_bytes -= lookahead->items[item].n_bytes;
    lookahead->n_lead_items--;
    lookahead->max_lead_items = MIN(lookahead->max_lead_items + 1, MAX_LEAD_ITEMS);
    return g_steal_pointer(&lookahead->items[item].input);
}

void skep_lookahead_free(SkepLookahead *lookahead) {
    for (size_t i = lookahead->n_requested; i-- > 0;) /* those not yet started first, before they are */
        skep_input_close(lookahead->items[i].input);
    g_mutex_clear(&lookahead->lock);
    g_free(lookahead);
}
