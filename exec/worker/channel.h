/* How the server and a worker talk. Both are the same build, so messages are trusted.
 *
 * The channel is a stream socket of JSON objects, each with a "kind", of which some carry a descriptor:
 *   to the worker, only between tasks: MAP, DROP and TASK;
 *   to the server, only during one: LOG, PROGRESS, SEGMENT, and at last DONE.
 * A second socket carries interrupts, which a thread of the worker hears at any time.
 *
 * A Spark executor has only pipes to its worker. It sends nothing but tasks, and kills the worker to cancel.
 */
#pragma once

#include "common/error.h"

#include <jansson.h>

/* The worker's descriptors. */
#define SKEP_CHANNEL_FD 3
#define SKEP_INTERRUPT_FD 4

typedef enum {
    SKEP_MESSAGE_MAP,      /* "id", with a cache segment's descriptor */
    SKEP_MESSAGE_DROP,     /* "ids" of evicted segments */
    SKEP_MESSAGE_TASK,     /* see exec/worker/order.h */
    SKEP_MESSAGE_LOG,      /* "line" */
    SKEP_MESSAGE_PROGRESS, /* "done" and "found" blocks */
    SKEP_MESSAGE_SEGMENT,  /* "id" and "bytes", with a new segment's descriptor */
    SKEP_MESSAGE_DONE,     /* see exec/worker/order.h */
} SkepMessageKind;

typedef struct {
    enum {
        SKEP_INTERRUPT_CANCEL,
        SKEP_INTERRUPT_PROGRESS,
        SKEP_INTERRUPT_CACHE_FULL,
        SKEP_INTERRUPT_YIELD, /* the task is long, and others want the cores */
    } kind;
    uint32_t task; /* counted from 1 in each worker, so that a late interrupt cannot reach the next task */
} SkepInterrupt;

/* Takes `message` and borrows `fd`, which is -1 for none. On failure errno says why. One thread at a time. */
bool skep_channel_send(int socket, SkepMessageKind kind, json_t *message, int fd);
/* NULL on failure, with errno 0 if the other end closed having read all that it was sent. The caller closes
 * `*fd` unless it is -1. */
json_t *skep_channel_receive(int socket, SkepMessageKind *kind, int *fd);

static inline int64_t skep_message_integer(const json_t *message, const char *key) {
    return json_integer_value(json_object_get(message, key));
}

/* Between a JSON array and a GArray of uint64_t. */
json_t *skep_message_from_numbers(const GArray *numbers);
GArray *skep_message_numbers(const json_t *json);
