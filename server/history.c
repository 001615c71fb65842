/* Every statement passes through here. A record is one block of memory, and so is a plan: many small ones
 * that live long would slow the allocator for the rest of the statement's work. */
#include "server/history.h"

#include "server/auth/audit.h"

#define MAX_TEXT_BYTES 65536
#define MAX_SEARCHED_BYTES ((size_t)1 << 20) /* for a secret, which an error could quote */
#define MAX_ERROR_BYTES 4096
#define MAX_ENDED_BYTES ((size_t)64 << 20)

const double skep_duration_bounds[SKEP_N_DURATION_BOUNDS] = {0.001, 0.01, 0.1, 1, 10, 60, 600, 3600};

struct SkepHistory {
    int64_t max_ended;
    GMutex lock;           /* guards the rest */
    GQueue running, ended; /* the newest first; each holds a reference */
    size_t ended_bytes;
    SkepTally tally;
};

const char *skep_outcome_name(SkepOutcome outcome) {
    static const char *const names[] = {[SKEP_OUTCOME_FINISHED] = "finished",
                                        [SKEP_OUTCOME_FAILED] = "failed",
                                        [SKEP_OUTCOME_CANCELLED] = "cancelled",
                                        [SKEP_OUTCOME_TIMED_OUT] = "timed_out",
                                        [SKEP_OUTCOME_RUNNING] = "running"};
    return names[outcome];
}

static void clear_record(void *data) {
    SkepRecord *record = data;
    for (uint32_t i = 0; i < record->n_plans; i++)
        g_free(record->plans[i]);
    g_free(record->error);
    g_mutex_clear(&record->lock);
}

void skep_record_unref(SkepRecord *record) {
    g_atomic_rc_box_release_full(record, clear_record);
}

SkepHistory *skep_history_new(int64_t max_ended) {
    SkepHistory *history = g_new0(SkepHistory, 1);
    history->max_ended = MAX(max_ended, 0);
    history->tally.start_micros = g_get_real_time();
    g_mutex_init(&history->lock);
    return history;
}

static void forget_oldest(SkepHistory *history) {
    SkepRecord *oldest = g_queue_pop_tail_link(&history->ended)->data;
    history->ended_bytes -= oldest->n_bytes;
    skep_record_unref(oldest);
}

void skep_history_free(SkepHistory *history) {
    while (history->ended.length)
        forget_oldest(history);
    g_mutex_clear(&history->lock);
    g_free(history);
}

/* With its texts behind it. */
static SkepRecord *record_new(const SkepRequest *request) {
    const SkepIdentity *who = skep_session_identity(request->session);
    bool has_secret = false;
    g_autofree char *masked = skep_mask_secrets(request->text, MAX_SEARCHED_BYTES, &has_secret);
    bool is_cut = strlen(masked) > MAX_TEXT_BYTES;
    if (is_cut)
        masked[MAX_TEXT_BYTES] = '\0';
    const char *texts[] = {request->query_id, who->user, who->address ? who->address : "",
                           request->environment.database, masked};
    size_t n_bytes = sizeof(SkepRecord);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        n_bytes += strlen(texts[i]) + 1;
    SkepRecord *record = g_atomic_rc_box_alloc(n_bytes);
    *record = (SkepRecord){.is_cut = is_cut, .has_secret = has_secret, .n_bytes = n_bytes};
    const char **copies[] = {&record->query_id, &record->user, &record->address, &record->database,
                             &record->text};
    char *next = (char *)(record + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        *copies[i] = next;
        next = stpcpy(next, texts[i]) + 1;
    }
    return record;
}

void skep_history_begin(SkepRequest *request, struct SkepOperation *operation) {
    SkepHistory *history = request->server->history;
    if (!history)
        return;
    SkepRecord *record = request->record = record_new(request);
    record->start_micros = request->environment.start_micros;
    g_mutex_init(&record->lock);
    record->outcome = SKEP_OUTCOME_RUNNING;
    record->operation = operation;
    record->n_rows = -1;
    record->link.data = record;
    g_mutex_lock(&history->lock);
    g_queue_push_head_link(&history->running, &record->link);
    g_mutex_unlock(&history->lock);
}

/* A plan's details quote the statement's constants. */
SkepOutline *skep_history_add_plan(SkepRequest *request, const SkepQuery *query) {
    SkepRecord *record = request->record;
    if (!record || record->n_plans == SKEP_MAX_RECORDED_PLANS)
        return NULL;
    SkepOutline *plan = skep_outline_new(query, !record->has_secret);
    record->n_bytes += plan->n_bytes;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&record->lock);
    record->plans[record->n_plans++] = plan;
    return plan;
}

void skep_history_add_counts(SkepRequest *request, SkepOutline *plan, const SkepNodeProfile *profile,
                             size_t peak_memory_bytes) {
    SkepRecord *record = request->record;
    if (!plan)
        return;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&record->lock);
    skep_outline_add_counts(plan, profile);
    record->peak_memory_bytes = MAX(record->peak_memory_bytes, peak_memory_bytes);
}

static void count(SkepTally *tally, const SkepRecord *record) {
    double seconds = (double)record->elapsed_micros / G_TIME_SPAN_SECOND;
    tally->by_outcome[record->outcome]++;
    tally->total_seconds += seconds;
    for (size_t i = 0; i < SKEP_N_DURATION_BOUNDS; i++)
        tally->within_bound[i] += seconds <= skep_duration_bounds[i];
}

void skep_history_end(SkepRequest *request, SkepOutcome outcome, const GError *error, int64_t n_rows) {
    SkepHistory *history = request->server->history;
    SkepRecord *record = g_steal_pointer(&request->record);
    if (!record)
        return;
    int64_t elapsed_micros = g_get_real_time() - record->start_micros;
    g_mutex_lock(&record->lock);
    record->outcome = outcome;
    record->operation = NULL;
    record->elapsed_micros = MAX(elapsed_micros, 0);
    record->n_rows = n_rows;
    if (error && skep_may_show_error(error, record->has_secret)) {
        record->error = g_strndup(error->message, strnlen(error->message, MAX_ERROR_BYTES));
        record->n_bytes += strlen(record->error);
    }
    g_mutex_unlock(&record->lock);

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&history->lock);
    count(&history->tally, record);
    g_queue_unlink(&history->running, &record->link);
    g_queue_push_head_link(&history->ended, &record->link);
    history->ended_bytes += record->n_bytes;
    while (history->ended.length > history->max_ended || history->ended_bytes > MAX_ENDED_BYTES)
        forget_oldest(history);
}

GPtrArray *skep_history_list(SkepHistory *history, const char *user) {
    GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)skep_record_unref);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&history->lock);
    const GList *heads[] = {history->running.head, history->ended.head};
    for (size_t i = 0; i < G_N_ELEMENTS(heads); i++)
        for (const GList *link = heads[i]; link; link = link->next)
            if (!user || g_str_equal(((const SkepRecord *)link->data)->user, user))
                g_ptr_array_add(records, g_atomic_rc_box_acquire(link->data));
    return records;
}

SkepTally skep_history_tally(SkepHistory *history) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&history->lock);
    SkepTally tally = history->tally;
    tally.by_outcome[SKEP_OUTCOME_RUNNING] = history->running.length;
    return tally;
}
