/* The server's handle on one worker process. One thread at a time. */
#pragma once

#include "exec/cache/ledger.h"
#include "exec/worker/channel.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    int channel, interrupts;
    uint32_t n_tasks;      /* sent to it */
    uint64_t query_number; /* of the query that it holds */
    bool has_been_idle;    /* so it may have been killed with nobody watching */
    SkepLedger *ledger;
    SkepPins pins;
} SkepProcess;

SkepProcess *skep_process_start(SkepLedger *ledger, GError **error);
/* Kills it if it still runs, and frees the handle. Returns its wait status. */
int skep_process_end(SkepProcess *process);
/* The same for one that is idle, which is left to exit by itself. */
void skep_process_retire(SkepProcess *process);

/* Takes the message. A failure breaks the channel, so that it shows when the answer is awaited. */
bool skep_process_send(SkepProcess *process, SkepMessageKind kind, json_t *message, int fd);
/* Interrupts the last task sent, if it is still running. */
void skep_process_interrupt(const SkepProcess *process, int kind);

/* The processor time that it has used; 0 if it is gone. */
int64_t skep_process_micros(const SkepProcess *process);

/* Between tasks, these bring its view of the column cache up to date. */
void skep_process_drop_evicted(SkepProcess *process);
void skep_process_map_new(SkepProcess *process);

/* The pid_t of each worker that has been started and not ended. Safe from any thread. */
GArray *skep_process_ids(void);
