#include "exec/operators/deal.h"

#include "exec/cache/table_file.h"

/* A task has several stripes so that it shares in a range of partitions that a join leaves, but a stripe of
 * few blocks would make the shares uneven. */
#define MAX_STRIPES_PER_TASK 8
#define MIN_STRIPE_BYTES ((uint64_t)256 << 20)

SkepDeal skep_deal(const SkepTask *task, const SkepScan *scan) {
    if (scan->n_buckets || task->n_tasks <= 1) /* a bucket is whole in one task */
        return (SkepDeal){.n_tasks = 1};
    SkepDeal deal = {.task = task->index, .n_tasks = task->n_tasks};
    if (task->settings.is_on_cluster) {
        uint64_t share_bytes = skep_scan_stored_bytes(scan) / task->n_tasks;
        deal.stripe_bytes = share_bytes / CLAMP(share_bytes / MIN_STRIPE_BYTES, 1, MAX_STRIPES_PER_TASK) + 1;
    }
    return deal;
}

bool skep_deal_has_block(const SkepDeal *deal, const SkepFileStatus *file, uint64_t place, uint32_t block,
                         uint32_t n_blocks) {
    uint64_t middle = place + file->size / n_blocks * block + file->size / n_blocks / 2;
    return (deal->stripe_bytes ? middle / deal->stripe_bytes : place + block) % deal->n_tasks == deal->task;
}

bool skep_deal_meets_file(const SkepDeal *deal, const SkepFileStatus *file, uint64_t place) {
    if (!deal->stripe_bytes)
        return true;
    uint64_t first = place / deal->stripe_bytes, last = (place + file->size) / deal->stripe_bytes;
    return (deal->task + deal->n_tasks - first % deal->n_tasks) % deal->n_tasks <= last - first;
}
