/* Leased locks, the commit point, publishing and recovery. */
#include "storage/table/intent.h"
#include "storage/fs/links.h"
#include "storage/table/confine.h"
#include "storage/table/trash.h"

#include <unistd.h>

#define MAX_POLL_MICROS 100000
#define MAX_INQUIRY_MICROS 1000000 /* the longest pause between inquiries; all take twice that */

/* As a lease's end: the intent can no longer commit, and is no lock. */
#define REVOKED (-1)

/* The ids of the intents that this process is working on. */
static GMutex live_mutex;
static GHashTable *live_ids;

static void set_live(const char *id, bool live) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&live_mutex);
    if (!live_ids)
        live_ids = g_hash_table_new(g_str_hash, g_str_equal);
    if (live)
        g_hash_table_add(live_ids, (char *)id);
    else
        g_hash_table_remove(live_ids, id);
}

static bool is_live(const char *id) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&live_mutex);
    return live_ids && g_hash_table_contains(live_ids, id);
}

typedef struct {
    const char *id, *folder, *staging, *host;
    bool exclusive, committed;
    pid_t pid;
    int64_t lease_end;
} Row;

/* Oldest first. There are about as many as there are writes under way. */
static Row *read_intents(SkepTxn *txn, uint32_t *n_intents) {
    SkepRows rows =
        skep_txn_run(txn, "SELECT INTENT_ID, FOLDER, STAGING, HOLDER_HOST, IS_EXCLUSIVE, IS_COMMITTED, "
                          "HOLDER_PID, LEASE_END FROM SKEP_INTENTS ORDER BY TICKET");
    Row *intents = skep_arena_new0(txn->arena, Row, rows.n_rows);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        intents[i] = (Row){.id = cells[0],
                           .folder = cells[1],
                           .staging = cells[2],
                           .host = cells[3],
                           .exclusive = skep_cell_integer(cells[4]),
                           .committed = skep_cell_integer(cells[5]),
                           .pid = (pid_t)skep_cell_integer(cells[6]),
                           .lease_end = skep_cell_integer(cells[7])};
    }
    *n_intents = rows.n_rows;
    return intents;
}

static const Row *find_row(SkepTxn *txn, const char *id) {
    uint32_t n_rows;
    const Row *rows = read_intents(txn, &n_rows);
    for (uint32_t i = 0; i < n_rows; i++)
        if (g_str_equal(rows[i].id, id))
            return &rows[i];
    return NULL;
}

static bool is_open(const Row *row) {
    return row && !row->committed && row->lease_end != REVOKED;
}

/* A wrong yes costs the holder its statement and nothing else: it can no longer commit. */
static bool is_abandoned(const Row *row, int64_t now_seconds) {
    if (!g_str_equal(row->host, skep_this_host()))
        return row->lease_end < now_seconds;
    if (row->pid == getpid())
        return !is_live(row->id);
    return row->lease_end < now_seconds || skep_process_is_gone(row->pid);
}

static bool overlaps(const char *a, const char *b) {
    return a && b && (skep_fs_is_within(a, b) || skep_fs_is_within(b, a));
}

/* Publishing */

static const char *identity_of(const char *path, SkepArena *arena, GError **error) {
    SkepFileKind kind;
    SkepFileStatus file = {.path = path};
    return skep_fs_stat(path, &kind, &file, error) ? skep_trash_name(&file, arena) : NULL;
}

static bool run_step(const SkepStep *step, SkepArena *arena, GError **error) {
    switch (step->action) {
    case SKEP_STEP_CONSUME: {
        const char *identity = identity_of(step->source, arena, error);
        return identity && (!g_str_equal(identity, step->target) || skep_fs_remove(step->source, error));
    }
    case SKEP_STEP_DELETE:
        return skep_fs_remove(step->source, error);
    case SKEP_STEP_MOVE:
    case SKEP_STEP_PLACE:
        return skep_trash_stamp(step->target, error) && skep_fs_move(step->source, step->target, error);
    case SKEP_STEP_ADD:
        return skep_fs_add(step->source, step->target, error);
    case SKEP_STEP_POINT:
        skep_fs_symlink(step->target, step->source, NULL);
        return true;
    case SKEP_STEP_PRUNE:
        for (char *path = skep_arena_strdup(arena, step->source); strlen(path) > strlen(step->target);) {
            skep_fs_remove_if_empty(path);
            *strrchr(path, '/') = '\0';
        }
        return true;
    }
    return skep_fail(error, SKEP_ERROR_METASTORE, "SKEP_INTENT_STEPS has the unknown action '%c'",
                     step->action);
}

/* With `to_root`, also the folders above them, which a process that died may have made and not synced. */
static bool sync_parents(SkepSteps steps, bool to_root, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < 2 * steps.n_steps; i++) {
        const SkepStep *step = &steps.steps[i / 2];
        bool is_target = i % 2;
        if (step->action == SKEP_STEP_PRUNE || step->action == SKEP_STEP_POINT ||
            (is_target ? step->action == SKEP_STEP_CONSUME
                       : step->action == SKEP_STEP_ADD || step->action == SKEP_STEP_PLACE))
            continue;
        char *parent = g_path_get_dirname(is_target ? step->target : step->source);
        if (!g_hash_table_add(seen, parent))
            continue;
        if (!skep_fs_sync_folder(parent, error))
            return false;
        /* One that may not be read is not of skep's making. */
        while (to_root && is_target && g_hash_table_add(seen, parent = g_path_get_dirname(parent)))
            skep_fs_sync_folder(parent, NULL);
    }
    return true;
}

static SkepSteps read_steps(SkepTxn *txn, const char *id) {
    SkepRows rows = skep_txn_run(
        txn, "SELECT ACTION, SOURCE, TARGET FROM SKEP_INTENT_STEPS WHERE INTENT_ID = %s ORDER BY INTEGER_IDX",
        id);
    SkepSteps steps = {rows.n_rows, skep_arena_new0(txn->arena, SkepStep, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        steps.steps[i] = (SkepStep){(SkepStepAction)cells[0][0], cells[1], cells[2]};
    }
    return steps;
}

/* The steps of a run of these depend on one another only in that a name is freed before it is taken. */
static bool may_go_together(const SkepStep *step) {
    return skep_fs_moves_by_copying(step->source) &&
           (step->action == SKEP_STEP_ADD ||
            (step->action == SKEP_STEP_MOVE && skep_trash_is_file_path(step->target)));
}

typedef struct {
    const SkepStep *steps;
    SkepStepAction action;
} Round;

static bool run_if_in_round(void *data, size_t number, GError **error) {
    const Round *round = data;
    g_autoptr(SkepArena) arena = skep_arena_new();
    return round->steps[number].action != round->action || run_step(&round->steps[number], arena, error);
}

static bool run_together(const SkepStep *steps, uint32_t n_steps, GError **error) {
    return skep_fs_for_each(steps->source, n_steps, run_if_in_round, &(Round){steps, SKEP_STEP_MOVE},
                            error) &&
           skep_fs_for_each(steps->source, n_steps, run_if_in_round, &(Round){steps, SKEP_STEP_ADD}, error);
}

/* Leaves in `steps` those that may not be done. */
static bool publish(SkepSteps *steps, bool is_recovery, SkepArena *arena, GError **error) {
    SkepSteps all = *steps;
    for (uint32_t n; steps->n_steps; steps->steps += n, steps->n_steps -= n) {
        for (n = 0; n < steps->n_steps && may_go_together(&steps->steps[n]);)
            n++;
        if (!(n ? run_together(steps->steps, n, error) : run_step(steps->steps, arena, error)))
            return false;
        n = MAX(n, 1);
    }
    return sync_parents(all, is_recovery, error);
}

static void remove_staging(const char *staging) {
    g_autoptr(GError) error = NULL;
    if (staging && !skep_fs_remove(staging, &error))
        g_warning("%s", error->message); /* what is left is hidden, and must not keep the lock */
}

static void delete_row(SkepTxn *txn, const char *id) {
    skep_txn_run(txn, "DELETE FROM SKEP_INTENTS WHERE INTENT_ID = %s", id);
}

static void revoke_lease(SkepTxn *txn, const char *id) {
    skep_txn_run(txn, "UPDATE SKEP_INTENTS SET LEASE_END = %d WHERE INTENT_ID = %s", REVOKED, id);
    txn->has_revoked = true;
}

/* Invariant 5: a commit may be in the database's log without having been seen yet. */
static void undo_if_abandoned(SkepTxn *txn, const Row *row, int64_t now_seconds) {
    if (row->lease_end == REVOKED && !txn->has_revoked) {
        remove_staging(row->staging);
        delete_row(txn, row->id);
    } else if (is_open(row) && is_abandoned(row, now_seconds)) {
        revoke_lease(txn, row->id);
    }
}

/* Returns the steps that are left. The row stays for its holder, who may have to learn that it committed. */
static SkepSteps complete(SkepTxn *txn, const Row *row, int64_t now_seconds, GError **error) {
    SkepSteps steps = read_steps(txn, row->id);
    if (!skep_txn_ok(txn) || !publish(&steps, row->pid != getpid(), txn->arena, error))
        return steps;
    remove_staging(row->staging);
    skep_txn_run(txn, "DELETE FROM SKEP_INTENT_STEPS WHERE INTENT_ID = %s", row->id);
    if (is_abandoned(row, now_seconds))
        delete_row(txn, row->id);
    return steps;
}

void skep_intents_settle(SkepTxn *txn, const char *folder, int64_t now_seconds, SkepSteps *unfinished) {
    uint32_t n_rows;
    const Row *rows = read_intents(txn, &n_rows);
    for (const Row *row = rows; row < rows + n_rows && skep_txn_ok(txn); row++) {
        if (!row->committed) {
            undo_if_abandoned(txn, row, now_seconds);
            continue;
        }
        g_autoptr(GError) error = NULL;
        SkepSteps steps = complete(txn, row, now_seconds, &error);
        if (error && !unfinished && overlaps(row->folder, folder))
            skep_txn_fail(txn, SKEP_ERROR_IO, "A committed change to %s cannot be finished: %s", row->folder,
                          error->message);
        for (uint32_t i = 0; unfinished && i < steps.n_steps; i++)
            skep_arena_append(txn->arena, unfinished->steps, unfinished->n_steps, steps.steps[i]);
    }
}

bool skep_intents_pending(SkepTxn *txn, const char *folder) {
    uint32_t n_rows;
    const Row *rows = read_intents(txn, &n_rows);
    for (uint32_t i = 0; i < n_rows; i++)
        if (rows[i].committed && (folder ? overlaps(rows[i].folder, folder) : rows[i].folder != NULL))
            return true;
    return false;
}

void skep_intents_renew(SkepTxn *txn, int64_t now_seconds) {
    uint32_t n_rows;
    const Row *rows = read_intents(txn, &n_rows);
    for (uint32_t i = 0; i < n_rows; i++)
        if (rows[i].lease_end != REVOKED && is_live(rows[i].id))
            skep_txn_run(txn, "UPDATE SKEP_INTENTS SET LEASE_END = %ld WHERE INTENT_ID = %s",
                         now_seconds + SKEP_LEASE_SECONDS, rows[i].id);
}

/* Locking */

/* The first of the intents that must wait, or NULL. Their rows are consecutive. */
static const SkepIntent *find_waiting(SkepTxn *txn, uint32_t n_intents, SkepIntent *const *intents) {
    uint32_t n_rows;
    const Row *rows = read_intents(txn, &n_rows);
    for (uint32_t i = 0; i < n_rows && !g_str_equal(rows[i].id, intents[0]->id); i++)
        for (uint32_t k = 0; k < n_intents; k++)
            if (is_open(&rows[i]) && (intents[k]->exclusive || rows[i].exclusive) &&
                overlaps(rows[i].folder, intents[k]->folder))
                return intents[k];
    return NULL;
}

static void join_queue(SkepTxn *txn, SkepIntent *intent, int64_t now) {
    int64_t last = skep_rows_integer(skep_txn_run(txn, "SELECT max(TICKET) FROM SKEP_INTENTS"));
    skep_txn_run(txn,
                 "INSERT INTO SKEP_INTENTS (INTENT_ID, FOLDER, IS_EXCLUSIVE, TICKET, STAGING, IS_COMMITTED, "
                 "HOLDER_HOST, HOLDER_PID, LEASE_END) VALUES (%s, %s, %d, %ld, %s, 0, %s, %d, %ld)",
                 intent->id, intent->folder, intent->exclusive, last + 1, intent->staging, skep_this_host(),
                 getpid(), now + SKEP_LEASE_SECONDS);
    intent->has_row = true;
}

static bool take_locks(uint32_t n_intents, SkepIntent *const *intents, GCancellable *cancellable,
                       GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (gulong poll_micros = 1000;; poll_micros = MIN(2 * poll_micros, MAX_POLL_MICROS)) {
        skep_arena_reset(arena);
        SkepTxn txn = skep_txn_begin(intents[0]->catalog, SKEP_TXN_CHANGE, arena);
        int64_t now = skep_now_seconds();
        for (uint32_t i = 0; i < n_intents; i++) {
            skep_intents_settle(&txn, intents[i]->folder, now, NULL);
            if (!intents[i]->has_row)
                join_queue(&txn, intents[i], now);
        }
        const SkepIntent *waiting = find_waiting(&txn, n_intents, intents);
        if (!skep_txn_end(&txn, error))
            return false;
        if (!waiting)
            return true;
        if (g_cancellable_is_cancelled(cancellable))
            return skep_fail(error, SKEP_ERROR_CANCELLED, "Cancelled while waiting for another write to %s",
                             waiting->folder);
        g_usleep(poll_micros);
    }
}

static SkepIntent *intent_new(SkepCatalog *catalog, const SkepLockRequest *request) {
    SkepArena *arena = skep_arena_new();
    SkepIntent *intent = skep_arena_new0(arena, SkepIntent, 1);
    g_autofree char *uuid = g_uuid_string_random();
    /* The time comes first so that a table's files list, and are read, in the order of their writes. */
    const char *id = skep_arena_printf(arena, "%013lx-%.8s", g_get_real_time(), uuid);
    *intent = (SkepIntent){.catalog = catalog,
                           .arena = arena,
                           .id = id,
                           .folder = skep_arena_strdup(arena, request->folder),
                           .exclusive = request->exclusive};
    if (request->staging_parent)
        intent->staging = skep_arena_printf(arena, "%s/.skep-staging-%s", request->staging_parent, id);
    set_live(id, true);
    return intent;
}

SkepIntent *skep_intent_begin(SkepCatalog *catalog, const SkepLockRequest *request, GError **error) {
    g_autoptr(SkepIntent) intent = intent_new(catalog, request);
    if (intent->folder && !take_locks(1, &intent, request->cancellable, error))
        return NULL;
    return g_steal_pointer(&intent);
}

bool skep_intents_begin(SkepCatalog *catalog, uint32_t n_intents, const SkepLockRequest *requests,
                        SkepIntent **intents, GError **error) {
    for (uint32_t i = 0; i < n_intents; i++)
        intents[i] = intent_new(catalog, &requests[i]);
    return n_intents == 0 || take_locks(n_intents, intents, requests->cancellable, error);
}

static void finish(SkepIntent *intent) {
    g_autoptr(GError) error = NULL;
    set_live(intent->id, false);
    if (!intent->has_row)
        return;
    intent->has_row = false;
    /* First, because the metastore may need the room. */
    if (!intent->may_have_committed)
        remove_staging(intent->staging);
    SkepTxn txn = skep_txn_begin(intent->catalog, SKEP_TXN_CHANGE, intent->arena);
    if (!intent->may_have_committed)
        delete_row(&txn, intent->id);
    skep_intents_settle(&txn, intent->folder, skep_now_seconds(), NULL);
    if (!skep_txn_end(&txn, &error))
        g_warning("%s. It will be tried again.", error->message);
}

void skep_intent_free(SkepIntent *intent) {
    if (!intent)
        return;
    finish(intent);
    skep_arena_free(intent->arena);
}

/* Committing */

void skep_intent_join(SkepIntent *intent, SkepTxn *txn) {
    skep_intents_settle(txn, intent->folder, skep_now_seconds(), NULL);
    if (intent->has_row && !is_open(find_row(txn, intent->id)))
        skep_txn_fail(txn, SKEP_ERROR_METASTORE, "The lock on %s expired, and the statement was undone",
                      intent->folder);
}

SkepTxn skep_intent_transaction(SkepIntent *intent) {
    SkepTxn txn = skep_txn_begin(intent->catalog, SKEP_TXN_CHANGE, intent->arena);
    skep_intent_join(intent, &txn);
    return txn;
}

void skep_intent_add_step(SkepIntent *intent, SkepTxn *txn, SkepStep step) {
    skep_confine_step(txn->catalog, step, skep_txn_error(txn));
    if (step.action != SKEP_STEP_PRUNE)
        skep_fs_check_move(step.source, step.action == SKEP_STEP_CONSUME ? step.source : step.target,
                           skep_txn_error(txn));
    if (step.action == SKEP_STEP_PLACE) {
        SkepFileKind kind = SKEP_FS_ABSENT;
        skep_fs_stat(step.target, &kind, NULL, skep_txn_error(txn));
        if (kind != SKEP_FS_ABSENT)
            skep_txn_fail(txn, SKEP_ERROR_IO, "%s exists already, though its write id is new", step.target);
        step.source = skep_arena_strdup(intent->arena, step.source);
        step.target = skep_arena_strdup(intent->arena, step.target);
        skep_arena_append(intent->arena, intent->placed.steps, intent->placed.n_steps, step);
        return;
    }
    skep_txn_run(txn,
                 "INSERT INTO SKEP_INTENT_STEPS (INTENT_ID, INTEGER_IDX, ACTION, SOURCE, TARGET) "
                 "VALUES (%s, %u, %s, %s, %s)",
                 intent->id, intent->n_steps++, (const char[]){(char)step.action, '\0'}, step.source,
                 step.target);
}

void skep_intent_consume(SkepIntent *intent, SkepTxn *txn, const char *path) {
    const char *identity = identity_of(path, txn->arena, skep_txn_error(txn));
    skep_intent_add_step(intent, txn, (SkepStep){SKEP_STEP_CONSUME, path, identity});
}

void skep_intent_hand_over(SkepIntent *intent, SkepTxn *txn, const char *folder) {
    skep_txn_run(txn, "UPDATE SKEP_INTENTS SET FOLDER = %s WHERE INTENT_ID = %s", folder, intent->id);
}

static void place(SkepIntent *intent, SkepTxn *txn) {
    SkepSteps steps = intent->placed;
    for (uint32_t i = 0; i < steps.n_steps && skep_txn_ok(txn); i++) {
        SkepFileKind kind;
        if (skep_fs_stat(steps.steps[i].source, &kind, NULL, &txn->error) && kind == SKEP_FS_ABSENT)
            skep_txn_fail(txn, SKEP_ERROR_IO, "%s was removed before its statement could commit",
                          steps.steps[i].source);
    }
    if (skep_txn_ok(txn))
        publish(&steps, false, txn->arena, &txn->error);
}

typedef enum { OUTCOME_UNKNOWN, OUTCOME_COMMITTED, OUTCOME_UNDONE } Outcome;

/* After a COMMIT that failed: it may be only its answer that was lost. Revoking makes a no final. */
static Outcome inquire(uint32_t n_intents, SkepIntent *const *intents) {
    for (gulong pause_micros = 1000; intents[0]->has_row && pause_micros < MAX_INQUIRY_MICROS;
         pause_micros *= 2) {
        SkepTxn txn = skep_txn_begin(intents[0]->catalog, SKEP_TXN_CHANGE, intents[0]->arena);
        const Row *row = find_row(&txn, intents[0]->id);
        for (uint32_t i = 0; row && !row->committed && i < n_intents; i++)
            revoke_lease(&txn, intents[i]->id);
        if (skep_txn_end(&txn, NULL))
            return !row ? OUTCOME_UNKNOWN : row->committed ? OUTCOME_COMMITTED : OUTCOME_UNDONE;
        g_usleep(pause_micros);
    }
    return OUTCOME_UNKNOWN;
}

bool skep_intents_commit(uint32_t n_intents, SkepIntent *const *intents, SkepTxn *txn, GError **error) {
    for (uint32_t i = 0; i < n_intents; i++)
        skep_txn_run(txn, "UPDATE SKEP_INTENTS SET IS_COMMITTED = 1 WHERE INTENT_ID = %s", intents[i]->id);
    for (uint32_t i = 0; i < n_intents && skep_txn_ok(txn); i++)
        place(intents[i], txn);
    if (!skep_txn_ok(txn))
        return skep_txn_end(txn, error);
    for (uint32_t i = 0; i < n_intents; i++)
        intents[i]->may_have_committed = true;
    g_autoptr(GError) failure = NULL;
    Outcome outcome = skep_txn_end(txn, &failure) ? OUTCOME_COMMITTED : inquire(n_intents, intents);
    if (outcome != OUTCOME_COMMITTED)
        return skep_fail(error, SKEP_ERROR_METASTORE, "%s. The statement %s", failure->message,
                         outcome == OUTCOME_UNDONE ? "changed nothing" : "may or may not have taken effect");
    for (uint32_t i = 1; i < n_intents; i++) {
        set_live(intents[i]->id, false);
        intents[i]->has_row = false; /* finishing the first one publishes them all */
    }
    finish(intents[0]);
    return true;
}

bool skep_intent_commit(SkepIntent *intent, SkepTxn *txn, GError **error) {
    return skep_intents_commit(1, &intent, txn, error);
}
