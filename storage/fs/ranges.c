/* A request costs as much as hundreds of kilobytes do, so bytes are fetched in spans. Those that a reader
 * announced are merged across small gaps. A read outside them fetches a window around itself, and if it goes
 * on where a window ended, a larger one and the next in the background. A few windows are kept, for readers
 * with several streams. */
#include "storage/fs/ranges.h"

#include "storage/fs/driver.h"
#include "storage/fs/requests.h"

#include <stdlib.h>

#define MAX_GAP_BYTES ((uint64_t)256 << 10)
#define MAX_SPAN_BYTES ((uint64_t)8 << 20)
#define FIRST_WINDOW_BYTES ((uint64_t)128 << 10)
#define MAX_WINDOW_BYTES ((uint64_t)4 << 20)
#define WINDOW_GROWTH 4
#define MAX_WINDOWS 64
#define MAX_ALL_WINDOWS_BYTES ((size_t)16 << 20)

typedef struct {
    SkepErrand errand;
    const SkepRanges *owner;
    SkepByteRange range;
    SkepBuffer buffer;
    bool leads; /* a window fetched ahead, whose first use sends for the next */
} Span;

struct SkepRanges {
    SkepFileStatus stored; /* that holds the bytes: the file, or the part of an archive */
    uint64_t start, size;
    GMutex lock;
    GPtrArray *expected; /* of Span, by offset */
    GQueue windows;      /* of Span, the last used first */
    SkepBudget window_budget;
};

static uint64_t end_of(SkepByteRange range) {
    return range.offset + range.n_bytes;
}

static bool request(const SkepRanges *ranges, uint64_t offset, void *out, size_t n_bytes, GError **error) {
    return skep_fs_driver(ranges->stored.path)
        ->read(&ranges->stored, ranges->start + offset, out, n_bytes, error);
}

static bool fetch(SkepErrand *errand, GError **error) {
    Span *span = (Span *)errand;
    return request(span->owner, span->range.offset, span->buffer.data, span->range.n_bytes, error);
}

static Span *span_new(const SkepRanges *ranges, SkepByteRange range, SkepBudget *budget, GError **error) {
    Span span = {.errand.run = fetch, .owner = ranges, .range = range};
    return skep_buffer_reserve(&span.buffer, budget, range.n_bytes, error) ? g_memdup2(&span, sizeof span)
                                                                           : NULL;
}

static void span_free(void *data) {
    Span *span = data;
    skep_errand_drop(&span->errand);
    skep_buffer_clear(&span->buffer);
    g_free(span);
}

SkepRanges *skep_ranges_new(const SkepFileStatus *file) {
    SkepRanges *ranges = g_new0(SkepRanges, 1);
    ranges->stored = *file;
    ranges->stored.path = g_strdup(file->part_path ? file->part_path : file->path);
    ranges->stored.trash_path = g_strdup(file->trash_path);
    ranges->stored.part_path = file->part_path ? ranges->stored.path : NULL;
    ranges->start = file->part_offset;
    ranges->size = file->size;
    ranges->expected = g_ptr_array_new_with_free_func(span_free);
    ranges->window_budget.limit_bytes = SIZE_MAX;
    g_mutex_init(&ranges->lock);
    return ranges;
}

void skep_ranges_free(SkepRanges *ranges) {
    g_ptr_array_unref(ranges->expected);
    g_queue_clear_full(&ranges->windows, span_free);
    g_mutex_clear(&ranges->lock);
    g_free((char *)ranges->stored.path);
    g_free((char *)ranges->stored.trash_path);
    g_free(ranges);
}

/* Announced spans */

/* The place of the first that ends after the offset. */
static guint find_expected(const SkepRanges *ranges, uint64_t offset) {
    guint low = 0, high = ranges->expected->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (end_of(((Span *)ranges->expected->pdata[middle])->range) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sends for what no span has of these bytes. */
static size_t cover(SkepRanges *ranges, uint64_t offset, uint64_t end, SkepBudget *budget) {
    size_t n_taken = 0;
    while (offset < end) {
        guint place = find_expected(ranges, offset);
        const Span *next = place < ranges->expected->len ? ranges->expected->pdata[place] : NULL;
        if (next && next->range.offset <= offset) {
            offset = end_of(next->range);
            continue;
        }
        SkepByteRange range = {offset,
                               MIN(MIN(end, next ? next->range.offset : end) - offset, MAX_SPAN_BYTES)};
        /* Operators spill at half of the budget, and must not do so for this. */
        Span *span = budget->used_bytes + range.n_bytes < budget->limit_bytes / 3
                         ? span_new(ranges, range, budget, NULL)
                         : NULL;
        if (!span)
            break;
        g_ptr_array_insert(ranges->expected, (int)place, span);
        skep_errand_send(&span->errand);
        n_taken += range.n_bytes;
        offset += range.n_bytes;
    }
    return n_taken;
}

static int compare_offsets(const void *first, const void *second) {
    const SkepByteRange *a = first, *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

size_t skep_ranges_expect(SkepRanges *ranges, uint32_t n_wanted, SkepByteRange *wanted, SkepBudget *budget) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&ranges->lock);
    if (n_wanted > 1)
        qsort(wanted, n_wanted, sizeof *wanted, compare_offsets);
    size_t n_taken = 0;
    uint64_t start = 0, end = 0;
    for (uint32_t i = 0; i < n_wanted && wanted[i].offset < ranges->size; i++) {
        if (!wanted[i].n_bytes)
            continue;
        if (start == end || wanted[i].offset > end + MAX_GAP_BYTES) {
            n_taken += cover(ranges, start, end, budget);
            start = wanted[i].offset;
        }
        end = MAX(end, wanted[i].offset + MIN(wanted[i].n_bytes, ranges->size - wanted[i].offset));
    }
    return n_taken + cover(ranges, start, end, budget);
}

/* Windows */

static Span *open_window(SkepRanges *ranges, uint64_t offset, uint64_t n_bytes, GError **error) {
    Span *span = span_new(ranges, (SkepByteRange){offset, MIN(n_bytes, ranges->size - offset)},
                          &ranges->window_budget, error);
    if (span) {
        g_queue_push_head(&ranges->windows, span);
        skep_errand_send(&span->errand);
    }
    return span;
}

static void trim_windows(SkepRanges *ranges) {
    while (ranges->windows.length > MAX_WINDOWS ||
           (ranges->windows.length > 2 && ranges->window_budget.used_bytes > MAX_ALL_WINDOWS_BYTES))
        span_free(g_queue_pop_tail(&ranges->windows));
}

static uint64_t grown(const Span *span) {
    return CLAMP(span->range.n_bytes * WINDOW_GROWTH, FIRST_WINDOW_BYTES, MAX_WINDOW_BYTES);
}

static Span *window_for(SkepRanges *ranges, uint64_t offset, size_t n_bytes, GError **error) {
    Span *span = NULL;
    const Span *before = NULL;
    for (GList *link = ranges->windows.head; link && !span; link = link->next) {
        Span *kept = link->data;
        if (offset >= kept->range.offset && offset < end_of(kept->range)) {
            span = kept;
            g_queue_unlink(&ranges->windows, link);
            g_queue_push_head_link(&ranges->windows, link);
        } else if (offset == end_of(kept->range)) {
            before = kept;
        }
    }
    if (!span) {
        uint64_t size = CLAMP(n_bytes, before ? grown(before) : FIRST_WINDOW_BYTES, MAX_WINDOW_BYTES);
        /* Near the end it reaches back, since a footer is read from its end. */
        uint64_t start = before ? offset : MIN(offset, ranges->size - MIN(ranges->size, size));
        if (!(span = open_window(ranges, start, size, error)))
            return NULL;
        span->leads = before && before->range.n_bytes > FIRST_WINDOW_BYTES;
    }
    if (span->leads && end_of(span->range) < ranges->size) {
        Span *next = open_window(ranges, end_of(span->range), grown(span), NULL);
        if (next)
            next->leads = true;
    }
    span->leads = false;
    trim_windows(ranges);
    return span;
}

bool skep_ranges_read(SkepRanges *ranges, uint64_t offset, void *out, size_t n_bytes, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&ranges->lock);
    for (size_t done = 0, n; done < n_bytes; done += n, offset += n) {
        guint place = find_expected(ranges, offset);
        Span *span = place < ranges->expected->len ? ranges->expected->pdata[place] : NULL;
        if (!span || span->range.offset > offset)
            span = window_for(ranges, offset, n_bytes - done, error);
        if (!span || !skep_errand_await(&span->errand, error))
            return false;
        n = MIN(n_bytes - done, end_of(span->range) - offset);
        memcpy((char *)out + done, (char *)span->buffer.data + (offset - span->range.offset), n);
    }
    return true;
}
