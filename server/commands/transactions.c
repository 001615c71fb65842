/* SHOW TRANSACTIONS, LOCKS and COMPACTIONS, and ABORT. Who is not an admin sees and aborts only their own
 * transactions, and sees the locks and compactions of the tables that they may read. */
#include "planner/parser/transactions.h"
#include "server/access/rights.h"
#include "server/access/visible.h"
#include "server/commands/compact.h"
#include "server/commands/partition_spec.h"
#include "storage/metastore/txn_upkeep.h"

#define NO_VALUE " --- "
#define COMPACTION_COLUMNS                                                                                   \
    "compactionid dbname tabname partname type state workerhost workerid enqueuetime starttime duration "    \
    "hadoopjobid errormessage initiatorhost initiatorid poolname txnid nexttxnid committime hightestwriteid"

typedef struct {
    char code;
    const char *name;
} Code;

/* Each list ends with a code of 0, whose name is for any other. */
static const Code lock_types[] = {
    {'r', "SHARED_READ"}, {'w', "SHARED_WRITE"}, {'x', "EXCL_WRITE"}, {0, "EXCLUSIVE"}};
static const Code compaction_types[] = {
    {SKEP_COMPACTION_MAJOR, "MAJOR"}, {SKEP_COMPACTION_MINOR, "MINOR"}, {'r', "REBALANCE"}, {0, NO_VALUE}};
static const Code compaction_states[] = {{SKEP_COMPACTION_INITIATED, "initiated"},
                                         {SKEP_COMPACTION_WORKING, "working"},
                                         {SKEP_COMPACTION_READY, "ready for cleaning"},
                                         {SKEP_COMPACTION_SUCCEEDED, "succeeded"},
                                         {SKEP_COMPACTION_FAILED, "failed"},
                                         {SKEP_COMPACTION_REFUSED, "refused"},
                                         {SKEP_COMPACTION_ABORTED, "aborted"},
                                         {SKEP_COMPACTION_NOT_INITIATED, "did not initiate"},
                                         {0, NO_VALUE}};

static const char *name_of(const Code *codes, int code) {
    while (codes->code && codes->code != code)
        codes++;
    return codes->name;
}

static SkepTxn begin(SkepCommand *command, SkepTxnMode mode) {
    return skep_txn_begin(skep_catalog_holding(command->catalog, false), mode, command->arena);
}

/* Transactions */

/* Those that the session may see. */
static bool read_transactions(SkepCommand *command, SkepRows *rows, const SkepRights **rights,
                              GError **error) {
    *rights = skep_rights_of_session(command->request->session, command->arena, error);
    if (!*rights)
        return false;
    SkepTxn txn = begin(command, SKEP_TXN_READ);
    const char *user = skep_session_user(command->request->session);
    *rows = skep_read_txns(&txn, (*rights)->is_admin ? NULL : user);
    return skep_txn_end(&txn, error);
}

static bool show_transactions(SkepCommand *command, GError **error) {
    SkepRows rows;
    const SkepRights *rights;
    if (!read_transactions(command, &rows, &rights, error))
        return false;
    command->result = skep_result_new_laid_out("txnid state startedtime lastheartbeattime user host");
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        skep_result_add_text(command->result, cells[0], *cells[1] == 'o' ? "OPEN" : "ABORTED", cells[2],
                             cells[3], cells[4], cells[5]);
    }
    return true;
}

static bool abort_transactions(SkepCommand *command, GError **error) {
    const SkepAstTransactions *details = command->statement->transactions;
    SkepRows own;
    const SkepRights *rights;
    if (!read_transactions(command, &own, &rights, error))
        return false;
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < own.n_rows; i++)
        g_hash_table_add(ids, (char *)skep_row(own, i)[0]);
    for (uint32_t i = 0; i < details->n_ids; i++)
        if (!g_hash_table_contains(ids, skep_arena_printf(command->arena, "%ld", details->ids[i])) &&
            !skep_rights_need_admin(rights, "aborting another's transaction", error))
            return false;
    SkepTxn txn = begin(command, SKEP_TXN_CHANGE);
    skep_acid_check_schema(txn.catalog, skep_txn_error(&txn));
    for (uint32_t i = 0; i < details->n_ids; i++)
        if (!skep_abort_txn(&txn, details->ids[i]) && skep_txn_ok(&txn))
            skep_request_log(command->request, SKEP_LOG_WARN, "Transaction %ld is not open", details->ids[i]);
    return skep_txn_end(&txn, error);
}

/* Which tables and partitions are shown */

typedef struct {
    SkepPlace named;     /* what is NULL may be anything */
    GHashTable *visible; /* "database.table"; NULL for all */
} Scope;

static void clear_scope(Scope *scope) {
    g_clear_pointer(&scope->visible, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scope, clear_scope)

static bool find_scope(SkepCommand *command, Scope *scope, GError **error) {
    const SkepStatement *statement = command->statement;
    const SkepTableName *name = &statement->table;
    scope->named = (SkepPlace){.database = statement->database.text, .table = name->name.text};
    if (name->name.text)
        scope->named.database =
            name->database.text ? name->database.text : command->request->environment.database;
    const SkepRights *rights = skep_rights_of_session(command->request->session, command->arena, error);
    if (!rights)
        return false;
    if (statement->partition) {
        if (!skep_command_find_table(command, error) ||
            !skep_rights_need_table(rights, command->table, SKEP_PRIVILEGE_SELECT, false, error))
            return false;
        scope->named.partition = skep_partition_spec_name(command, statement->partition, error);
        if (!scope->named.partition)
            return false;
    }
    if (rights->is_admin)
        return true;
    SkepTableList tables;
    if (!skep_catalog_tables(command->catalog, scope->named.database, command->arena, &tables, error) ||
        !skep_keep_visible_tables(command->request->session, &tables, true, error))
        return false;
    scope->visible = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < tables.n_tables; i++)
        g_hash_table_add(scope->visible,
                         g_strjoin(".", tables.tables[i].database, tables.tables[i].name, NULL));
    return true;
}

static bool matches(const char *wanted, const char *text) {
    return !wanted || g_strcmp0(wanted, text) == 0;
}

static bool is_in_scope(const Scope *scope, SkepPlace place) {
    g_autofree char *name = g_strjoin(".", place.database, place.table, NULL);
    return matches(scope->named.database, place.database) && matches(scope->named.table, place.table) &&
           matches(scope->named.partition, place.partition) &&
           (!scope->visible || g_hash_table_contains(scope->visible, name));
}

/* Locks */

static const char *or_else(const char *text, const char *otherwise) {
    return text ? text : otherwise;
}

static bool show_locks(SkepCommand *command, GError **error) {
    g_auto(Scope) scope = {0};
    if (!find_scope(command, &scope, error))
        return false;
    SkepTxn txn = begin(command, SKEP_TXN_READ);
    SkepRows rows = skep_read_locks(&txn);
    command->result =
        skep_result_new_laid_out("lockid database table partition lock_state blocked_by lock_type "
                                 "transaction_id last_heartbeat acquired_at user hostname agent_info");
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        if (!is_in_scope(&scope, (SkepPlace){cells[2], cells[3], cells[4]}))
            continue;
        g_autofree char *id = g_strjoin(".", cells[0], cells[1], NULL);
        g_autofree char *blocker = cells[6] ? g_strjoin(".", cells[6], cells[7], NULL) : g_strnfill(12, ' ');
        skep_result_add_text(command->result, id, cells[2], or_else(cells[3], "NULL"),
                             or_else(cells[4], "NULL"), *cells[5] == 'a' ? "ACQUIRED" : "WAITING", blocker,
                             name_of(lock_types, *cells[8]), skep_cell_integer(cells[9]) ? cells[9] : "NULL",
                             cells[10], or_else(cells[11], "NULL"), cells[12], cells[13],
                             or_else(cells[14], "NULL"));
    }
    return skep_txn_end(&txn, error);
}

/* Compactions */

enum { N_COMPACTION_COLUMNS = 20 };

typedef struct {
    const char *cells[N_COMPACTION_COLUMNS];
} Line;

static const char *number_or(int64_t number, const char *if_zero, SkepArena *arena) {
    return number ? skep_arena_printf(arena, "%ld", number) : if_zero;
}

/* A thread is named "host-id". */
static const char *host_of(const char *thread, SkepArena *arena) {
    const char *hyphen = thread ? strrchr(thread, '-') : NULL;
    return hyphen ? skep_arena_strndup(arena, thread, (size_t)(hyphen - thread)) : or_else(thread, NO_VALUE);
}

static const char *id_of(const char *thread) {
    const char *hyphen = thread ? strrchr(thread, '-') : NULL;
    return hyphen ? hyphen + 1 : NO_VALUE;
}

static Line describe(const SkepCompaction *it, SkepArena *arena) {
    return (Line){{number_or(it->id, "0", arena),
                   it->place.database,
                   it->place.table,
                   or_else(it->place.partition, NO_VALUE),
                   name_of(compaction_types, (int)it->type),
                   name_of(compaction_states, (int)it->state),
                   host_of(it->worker, arena),
                   id_of(it->worker),
                   number_or(it->enqueued, NO_VALUE, arena),
                   number_or(it->started, NO_VALUE, arena),
                   it->started && it->ended ? number_or(it->ended - it->started, "0", arena) : NO_VALUE,
                   or_else(it->job, NO_VALUE),
                   or_else(it->error, NO_VALUE),
                   host_of(it->initiator, arena),
                   id_of(it->initiator),
                   or_else(it->pool, "default"),
                   number_or(it->txn_id, "0", arena),
                   number_or(it->next_txn_id, "0", arena),
                   number_or(it->committed, "0", arena),
                   number_or(it->highest_write_id, NO_VALUE, arena)}};
}

typedef struct {
    const SkepAstTransactions *details;
    uint32_t *columns; /* of its keys */
} Order;

static int compare_cells(const char *a, const char *b) {
    int64_t x, y;
    if (g_ascii_string_to_signed(a, 10, 0, INT64_MAX, &x, NULL) &&
        g_ascii_string_to_signed(b, 10, 0, INT64_MAX, &y, NULL))
        return (x > y) - (x < y);
    return strcmp(a, b);
}

static int compare_lines(const void *a, const void *b, void *data) {
    const Order *order = data;
    int sign = 0;
    for (uint32_t i = 0; !sign && i < order->details->n_order; i++) {
        sign = compare_cells(((const Line *)a)->cells[order->columns[i]],
                             ((const Line *)b)->cells[order->columns[i]]);
        sign = order->details->order[i].descending ? -sign : sign;
    }
    return sign;
}

static bool find_order(Order *order, GError **error) {
    g_auto(GStrv) names = g_strsplit(COMPACTION_COLUMNS, " ", -1);
    for (uint32_t i = 0; i < order->details->n_order; i++) {
        const SkepName *key = &order->details->order[i].name;
        while (!g_str_equal(names[order->columns[i]], key->text))
            if (++order->columns[i] == N_COMPACTION_COLUMNS)
                return skep_fail_at(error, SKEP_ERROR_NO_COLUMN, key->pos,
                                    "SHOW COMPACTIONS has no column '%s', only: " COMPACTION_COLUMNS,
                                    key->text);
    }
    return true;
}

static bool is_wanted(const SkepAstTransactions *details, const SkepCompaction *compaction) {
    return (!details->n_ids || *details->ids == compaction->id) &&
           matches(details->pool, or_else(compaction->pool, "default")) &&
           matches(details->type, name_of(compaction_types, (int)compaction->type)) &&
           (!details->status ||
            g_ascii_strcasecmp(details->status, name_of(compaction_states, (int)compaction->state)) == 0);
}

static bool check_status(const char *status, GError **error) {
    for (const Code *state = compaction_states; status && state->code; state++)
        if (g_ascii_strcasecmp(state->name, status) == 0)
            return true;
    return !status ||
           skep_fail(error, SKEP_ERROR_SEMANTIC,
                     "'%s' is not the state of a compaction, such as 'working' or 'succeeded'", status);
}

static bool show_compactions(SkepCommand *command, GError **error) {
    const SkepAstTransactions *details = command->statement->transactions;
    Order order = {details, skep_arena_new0(command->arena, uint32_t, details->n_order)};
    g_auto(Scope) scope = {0};
    if (!find_scope(command, &scope, error) || !find_order(&order, error) ||
        !check_status(details->status, error))
        return false;
    SkepTxn txn = begin(command, SKEP_TXN_READ);
    skep_acid_check_schema(txn.catalog, skep_txn_error(&txn));
    SkepCompactionList all = skep_read_compactions(&txn, NULL);
    Line *lines = skep_arena_new0(command->arena, Line, all.n_compactions);
    uint32_t n_lines = 0;
    for (const SkepCompaction *one = all.compactions; one < all.compactions + all.n_compactions; one++)
        if (is_in_scope(&scope, one->place) && is_wanted(details, one))
            lines[n_lines++] = describe(one, command->arena);
    g_qsort_with_data(lines, (int)n_lines, sizeof *lines, compare_lines, &order);
    command->result = skep_result_new_laid_out(COMPACTION_COLUMNS);
    for (uint32_t i = 0; i < MIN(n_lines, details->limit); i++) {
        SkepValue values[N_COMPACTION_COLUMNS];
        for (uint32_t c = 0; c < N_COMPACTION_COLUMNS; c++)
            values[c] =
                (SkepValue){.bytes = lines[i].cells[c], .length = (uint32_t)strlen(lines[i].cells[c])};
        skep_result_add_row(command->result, values);
    }
    return skep_txn_end(&txn, error);
}

static bool abort_compactions(SkepCommand *command, GError **error) {
    const SkepAstTransactions *details = command->statement->transactions;
    const SkepRights *rights = skep_rights_of_session(command->request->session, command->arena, error);
    if (!rights || !skep_rights_need_admin(rights, "ABORT COMPACTIONS", error))
        return false;
    SkepTxn txn = begin(command, SKEP_TXN_CHANGE);
    skep_acid_check_schema(txn.catalog, skep_txn_error(&txn));
    for (uint32_t i = 0; i < details->n_ids && skep_txn_ok(&txn); i++) {
        const SkepCompaction *compaction = skep_read_compaction(&txn, details->ids[i]);
        /* One that is working can no longer commit once its transaction is aborted. */
        bool can_stop =
            compaction &&
            (compaction->state == SKEP_COMPACTION_INITIATED ||
             (compaction->state == SKEP_COMPACTION_WORKING && skep_abort_txn(&txn, compaction->txn_id)));
        if (!can_stop || !skep_finish_compaction(&txn, compaction, SKEP_COMPACTION_ABORTED,
                                                 "Aborted by ABORT COMPACTIONS"))
            skep_request_log(command->request, SKEP_LOG_WARN,
                             "Compaction %ld is neither initiated nor working", details->ids[i]);
    }
    return skep_txn_end(&txn, error);
}

static bool compile(SkepCommand *command, GError **error) {
    switch (command->statement->transactions->action) {
    case SKEP_TRANSACTIONS_SHOW:
        return show_transactions(command, error);
    case SKEP_TRANSACTIONS_SHOW_LOCKS:
        return show_locks(command, error);
    case SKEP_TRANSACTIONS_SHOW_COMPACTIONS:
        return show_compactions(command, error);
    default:
        return true;
    }
}

static bool execute(SkepCommand *command, GError **error) {
    switch (command->statement->transactions->action) {
    case SKEP_TRANSACTIONS_ABORT:
        return abort_transactions(command, error);
    case SKEP_TRANSACTIONS_ABORT_COMPACTIONS:
        return abort_compactions(command, error);
    default:
        return true;
    }
}

const SkepCommandKind skep_transactions_command = {compile, execute, .may_block = false};
