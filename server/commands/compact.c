/* ALTER TABLE ... COMPACT. It queues a request for each partition. With AND WAIT it then serves them itself,
 * under the session's settings, and only waits for those that another worker has taken. */
#include "server/commands/compact.h"

#include "planner/parser/transactions.h"
#include "server/commands/compact_files.h"
#include "server/commands/partition_spec.h"
#include "server/compactor.h"
#include "storage/table/cleaner.h"
#include "storage/table/compaction.h"
#include "storage/table/confine.h"

#define NOT_TRANSACTIONAL 10286
#define PARTIAL_PARTITION_SPEC 10299
#define COMPACTION_REFUSED 10432
#define POLL_MICROS 20000

/* Running one */

bool skep_can_run_compaction(const SkepCompaction *compaction) {
    return (compaction->type == SKEP_COMPACTION_MAJOR || compaction->type == SKEP_COMPACTION_MINOR) &&
           (!compaction->pool || g_str_equal(compaction->pool, "default"));
}

static bool write_and_commit(SkepRequest *request, SkepCompactionJob *job, GError **error) {
    SkepBindContext context = {.arena = job->arena,
                               .catalog = job->catalog,
                               .conf = request->conf,
                               .environment = &request->environment};
    SkepListing listing = {.table = job->found.table, .snapshot = &job->snapshot};
    if (!skep_list_partition(job->catalog, &listing, job->claimed->place.partition, job->arena, error))
        return false;
    const SkepListedPartition *listed = listing.partitions;
    SkepNameList made = {0};
    if (listing.n_partitions && skep_has_enough_to_compact(listed->folders, job->claimed->type)) {
        SkepRunner runner = {.request = request, .context = &context};
        if (!skep_confine_folder(job->catalog, job->intent->staging, error) ||
            !skep_fs_make_folder(job->intent->staging, error) ||
            !skep_compact_files(&runner, job->found.table, listed,
                                job->claimed->type == SKEP_COMPACTION_MAJOR, skep_acid_id(job->acid),
                                job->intent->staging, &made, error))
            return false;
    }
    if (made.n_names || (listing.n_partitions && skep_has_obsolete_files(listed->folders)))
        return !g_cancellable_set_error_if_cancelled(request->cancellable, error) &&
               skep_compaction_commit(job, made, error);
    skep_compaction_give_up(job, SKEP_COMPACTION_REFUSED,
                            "None of the compaction thresholds met, compaction request is refused!");
    return true;
}

static const SkepCompaction *reread(SkepCatalog *catalog, int64_t id, SkepArena *arena, GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    const SkepCompaction *compaction = skep_read_compaction(&txn, id);
    static const SkepCompaction forgotten = {0};
    return !skep_txn_end(&txn, error) ? NULL : compaction ? compaction : &forgotten;
}

/* The compaction has taken effect, and the cleaner will try again. */
static void try_cleaning(SkepRequest *request, SkepCatalog *catalog, int64_t id) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GError) error = NULL;
    const SkepCompaction *now = reread(catalog, id, arena, &error);
    if (!now || (now->state == SKEP_COMPACTION_READY &&
                 !skep_clean_compaction(catalog, now, request->cancellable, &error)))
        skep_request_log(request, SKEP_LOG_WARN, "%s", error->message);
}

bool skep_run_compaction(SkepRequest *request, SkepCatalog *catalog, const SkepCompaction *compaction,
                         GError **error) {
    g_autoptr(SkepCompactionJob) job =
        skep_compaction_begin(catalog, compaction, request->cancellable, error);
    if (!job || !job->claimed)
        return job;
    g_autoptr(GError) failure = NULL;
    if (!write_and_commit(request, job, &failure)) {
        bool is_cancelled = g_cancellable_is_cancelled(request->cancellable);
        skep_compaction_give_up(job, is_cancelled ? SKEP_COMPACTION_INITIATED : SKEP_COMPACTION_FAILED,
                                failure->message);
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_clear_pointer(&job, skep_compaction_free);
    if (catalog != request->server->catalog ||
        skep_conf_bool(request->server->conf, "hive.compactor.cleaner.on"))
        try_cleaning(request, catalog, compaction->id);
    return true;
}

/* The statement */

static SkepCatalog *catalog_of(const SkepCommand *command) {
    return skep_catalog_holding(command->catalog, command->table->temporary);
}

static const SkepCompaction *enqueue(SkepCommand *command, const SkepCompaction *request, GError **error) {
    SkepTxn txn = skep_txn_begin(catalog_of(command), SKEP_TXN_CHANGE, command->arena);
    const SkepCompaction *queued = skep_request_compaction(&txn, request, true);
    skep_find_place(&txn, request->place); /* for its failure */
    return skep_txn_end(&txn, error) ? queued : NULL;
}

/* Until it is neither initiated nor working. */
static const SkepCompaction *see_through(SkepCommand *command, const SkepCompaction *compaction,
                                         GError **error) {
    SkepCatalog *catalog = catalog_of(command);
    int64_t id = compaction->id;
    for (SkepArenaMark mark = skep_arena_mark(command->arena);
         compaction &&
         (compaction->state == SKEP_COMPACTION_INITIATED || compaction->state == SKEP_COMPACTION_WORKING);
         compaction = reread(catalog, id, command->arena, error)) {
        bool runs = compaction->state == SKEP_COMPACTION_INITIATED && skep_can_run_compaction(compaction);
        if (g_cancellable_set_error_if_cancelled(command->request->cancellable, error) ||
            !(runs ? skep_run_compaction(command->request, catalog, compaction, error)
                   : skep_requeue_abandoned(catalog, error)))
            return NULL;
        if (!runs)
            g_usleep(POLL_MICROS);
        skep_arena_release(command->arena, mark);
    }
    return compaction;
}

static bool compact_partition(SkepCommand *command, const SkepCompaction *request, bool waits,
                              GError **error) {
    const SkepCompaction *queued = enqueue(command, request, error);
    /* One that is working may have begun before the latest writes. */
    while (queued && queued->state == SKEP_COMPACTION_WORKING && waits)
        queued = see_through(command, queued, error) ? enqueue(command, request, error) : NULL;
    if (!queued)
        return false;
    if (queued->state == SKEP_COMPACTION_WORKING)
        return skep_fail(
            error, COMPACTION_REFUSED,
            "Compaction request for %s.%s%s%s is refused, details: Compaction is already scheduled "
            "with state='working' and id=%ld.",
            request->place.database, request->place.table, request->place.partition ? "/" : "",
            request->place.partition ? request->place.partition : "", queued->id);
    skep_request_log(command->request, SKEP_LOG_INFO, "Compaction enqueued with id %ld", queued->id);
    if (!waits) {
        skep_compactor_wake();
        return true;
    }
    const SkepCompaction *ended = see_through(command, queued, error);
    return ended && ((ended->state != SKEP_COMPACTION_FAILED && ended->state != SKEP_COMPACTION_ABORTED) ||
                     skep_fail(error, SKEP_ERROR_IO, "Compaction %ld did not finish: %s", ended->id,
                               ended->error ? ended->error : "no reason was recorded"));
}

/* Those of a whole table that would gain from it. */
static bool choose_partitions(SkepCommand *command, SkepCompactionType type, GError **error) {
    SkepListing listing = {.table = command->table};
    if (!skep_list_tables(command->catalog, 1, &listing, command->arena, error))
        return false;
    for (const SkepListedPartition *listed = listing.partitions;
         listed < listing.partitions + listing.n_partitions; listed++)
        if (skep_has_enough_to_compact(listed->folders, type) || skep_has_obsolete_files(listed->folders))
            skep_arena_append(command->arena, command->partitions.names, command->partitions.n_names,
                              listed->partition->name);
    return true;
}

static bool compact_table(SkepCommand *command, SkepCompaction request, bool waits, GError **error) {
    const SkepTable *table = command->table;
    if (!skep_acid_check_schema(catalog_of(command), error))
        return false;
    request.place = (SkepPlace){table->database, table->name, NULL};
    waits |= table->temporary; /* no other thread sees its queue */
    if (!table->n_partition_keys)
        return compact_partition(command, &request, waits, error);
    bool ok = command->partitions.n_names || choose_partitions(command, request.type, error);
    for (uint32_t i = 0; ok && i < command->partitions.n_names; i++) {
        request.place.partition = command->partitions.names[i];
        ok = compact_partition(command, &request, waits, error);
    }
    return ok;
}

bool skep_compact_and_wait(SkepCommand *command, SkepCompactionType type, GError **error) {
    return compact_table(command, (SkepCompaction){.type = type}, true, error);
}

static bool compile(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    const char *pool = statement->transactions->pool;
    if (!skep_command_find_altered(command, error))
        return false;
    if (!skep_table_is_transactional(command->table))
        return skep_fail_at(error, NOT_TRANSACTIONAL, statement->table.name.pos,
                            "Compaction is not allowed on non-ACID table %s.%s", command->table->database,
                            command->table->name);
    if (pool && !g_str_equal(pool, "default"))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "A compaction POOL other than 'default' is not supported");
    if (!statement->partition)
        return true;
    if (statement->partition->n_keys < command->table->n_partition_keys)
        return skep_fail_at(error, PARTIAL_PARTITION_SPEC, statement->table.name.pos,
                            "Alter table partition type compact does not allow partial partition spec");
    return skep_partition_spec_select(command, statement->partition, true, &command->partitions, error);
}

static bool execute(SkepCommand *command, GError **error) {
    const SkepAstTransactions *details = command->statement->transactions;
    if (command->statement->properties.n)
        skep_request_log(command->request, SKEP_LOG_WARN,
                         "WITH OVERWRITE TBLPROPERTIES has no effect: files are written as the table says");
    SkepCompaction request = {.type = g_str_equal(details->type, "MAJOR") ? SKEP_COMPACTION_MAJOR
                                                                          : SKEP_COMPACTION_MINOR};
    return compact_table(command, request, details->waits, error);
}

const SkepCommandKind skep_compact_command = {compile, execute, .may_block = true};
