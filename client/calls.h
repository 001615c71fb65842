/* What jobs ask of their client: calls that share its one connection, and its interrupts. */
#pragma once

#include "client/client.h"

#include <hs_cli_service_types.h>

/* For variables that hold a generated struct. */
#define SKEP_AUTO_STRUCT __attribute__((cleanup(skep_struct_clear)))
static inline void skep_struct_clear(void *variable) {
    g_clear_object((GObject **)variable);
}

/* A call that was sent ahead of need. Any later call first receives its reply. */
typedef struct {
    void *reply;
    GError *error;
    bool is_due; /* sent, and not yet received */
} SkepPending;

HsSessionHandle *skep_client_session(const SkepClient *client);

/* These fail too if the reply's status is an error. An interrupt during the wait cancels `operation`, unless
 * that is NULL, and the call goes on to its reply. */
bool skep_client_call(SkepClient *client, const char *method, void *request, void *reply,
                      HsOperationHandle *operation, GError **error);
void skep_client_send(SkepClient *client, const char *method, void *request, SkepPending *pending);
bool skep_client_collect(SkepClient *client, SkepPending *pending, HsOperationHandle *operation,
                         GError **error);

/* For CancelOperation and CloseOperation, whose failure leaves nothing to do. Hive answers these only once
 * the tasks have stopped, which some never do; so for an operation that may be running, the wait is cut
 * short. */
void skep_client_tell(SkepClient *client, const char *method, HsOperationHandle *operation,
                      bool may_be_running);

/* Whether there was an interrupt since this was last asked. */
bool skep_client_take_interrupt(SkepClient *client);
