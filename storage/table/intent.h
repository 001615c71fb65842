/* Intents: how a change to the metastore and a change to files become one. README.md has the protocol.
 *
 * Invariants:
 * (1) Before its intent commits, a change touches no file outside its staging folder, but for those that it
 *     places under a write id that is still open.
 * (2) Publishing and undoing happen inside a changing transaction, so one process at a time does them.
 * (3) Every step may be repeated, and a committed intent's row is deleted only once all are durable.
 * (4) An intent commits only when no other that overlaps it is committed and unpublished.
 * (5) Once a COMMIT was tried, staged files are removed only after the intent is durably revoked. */
#pragma once

#include "storage/metastore/records.h"

#include <gio/gio.h>

#define SKEP_LEASE_SECONDS 60

typedef enum {
    SKEP_STEP_CONSUME = 'c', /* removes the source, if it still has the identity that the target spells */
    SKEP_STEP_DELETE = 'd',  /* removes the source, which is also its target, for good */
    SKEP_STEP_MOVE = 'm',
    SKEP_STEP_ADD = 'a',   /* a move that takes another name if the target exists */
    SKEP_STEP_PRUNE = 'p', /* removes the source's empty parents, below the target */
    /* Makes the target a link to the source, if it can: only running readers need it. */
    SKEP_STEP_POINT = 'o',
    /* A move that is not recorded, but done just before the commit point ends. It is for a transactional
     * table's new files and folders, which no reader counts until then: see storage/metastore/txns.h. */
    SKEP_STEP_PLACE = 'l'
} SkepStepAction;

typedef struct {
    SkepStepAction action;
    const char *source, *target;
} SkepStep;

typedef struct {
    uint32_t n_steps;
    SkepStep *steps;
} SkepSteps;

typedef struct {
    SkepCatalog *catalog;
    SkepArena *arena; /* its own, which the change may use */
    const char *id;
    const char *folder, *staging; /* either may be NULL */
    bool exclusive, has_row, may_have_committed;
    uint32_t n_steps;
    SkepSteps placed;
} SkepIntent;

typedef struct {
    const char *folder; /* NULL for a change that moves no file, which needs no lock */
    bool exclusive;
    const char *staging_parent; /* NULL if it stages nothing */
    GCancellable *cancellable;
} SkepLockRequest;

/* Waits for earlier intents whose folders hold this one's or lie in it, if either is exclusive. */
SkepIntent *skep_intent_begin(SkepCatalog *catalog, const SkepLockRequest *request, GError **error);
/* The same for the intents of one statement, which join the queue together, so that two statements cannot
 * wait for each other, and do not wait for one another. The caller frees them, even after a failure. */
bool skep_intents_begin(SkepCatalog *catalog, uint32_t n_intents, const SkepLockRequest *requests,
                        SkepIntent **intents, GError **error);
/* Undoes it, unless it committed. */
void skep_intent_free(SkepIntent *intent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepIntent, skep_intent_free)

/* The transaction that will be the commit point. */
SkepTxn skep_intent_transaction(SkepIntent *intent);
/* Makes it the commit point of another intent too. */
void skep_intent_join(SkepIntent *intent, SkepTxn *txn);
/* Fails the transaction if the step could not be carried out. */
void skep_intent_add_step(SkepIntent *intent, SkepTxn *txn, SkepStep step);
void skep_intent_consume(SkepIntent *intent, SkepTxn *txn, const char *path);
/* From the commit on, the intent is that of another folder: the one where readers will look. */
void skep_intent_hand_over(SkepIntent *intent, SkepTxn *txn, const char *folder);
/* Ends the transaction, and publishes. Success means that it committed: if publishing fails, readers overlay
 * the intent until it can be finished. */
bool skep_intent_commit(SkepIntent *intent, SkepTxn *txn, GError **error);
bool skep_intents_commit(uint32_t n_intents, SkepIntent *const *intents, SkepTxn *txn, GError **error);

/* Whether a committed intent that overlaps `folder`, or with NULL any folder, is unpublished. */
bool skep_intents_pending(SkepTxn *txn, const char *folder);
/* In a changing transaction: publishes the committed intents, and revokes those whose holder is gone, for the
 * next transaction to undo. With `unfinished`, gives the steps left of those that cannot be published;
 * without, fails if one of them overlaps `folder`, which may be NULL. */
void skep_intents_settle(SkepTxn *txn, const char *folder, int64_t now_seconds, SkepSteps *unfinished);
/* Extends the leases of this process. */
void skep_intents_renew(SkepTxn *txn, int64_t now_seconds);
