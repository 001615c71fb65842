/* A user's aggregate. Its states lie in an instance that the accumulator owns. */
#include "common/batch.h"
#include "exec/extension/instance.h"

typedef struct {
    SkepUserInstance *instance;
    GMutex lock;        /* threads may read one accumulator's groups side by side */
    bool holds_dropped; /* states, since a reset cannot fail */
} States;

static bool resize(const SkepUserInstance *instance, uint32_t n_groups, GError **error) {
    return skep_user_blame(instance->function, instance->language->resize(instance->own, n_groups, error),
                           error);
}

static bool grow(SkepAccumulator *accumulator, uint32_t n_groups, GError **error) {
    if (!accumulator->foreign) {
        SkepUserInstance *instance =
            skep_user_instance_open(accumulator->function->user, accumulator->heap.budget, error);
        if (!instance)
            return false;
        States *states = accumulator->foreign = g_new0(States, 1);
        states->instance = instance;
        g_mutex_init(&states->lock);
    }
    States *states = accumulator->foreign;
    if (states->holds_dropped && !resize(states->instance, 0, error))
        return false;
    states->holds_dropped = false;
    return resize(states->instance, n_groups, error);
}

static size_t size(const void *data) {
    const States *states = data;
    return states->instance->language->size(states->instance->own);
}

static void reset(void *data) {
    States *states = data;
    states->holds_dropped = !resize(states->instance, 0, NULL);
}

static void release(void *data) {
    States *states = data;
    skep_user_instance_close(states->instance);
    g_mutex_clear(&states->lock);
    g_free(states);
}

/* Drops the rows that a plan has padded the input with. */
static void keep_real_rows(const SkepVector **input, const uint32_t **groups, SkepArena *arena) {
    if (!(*input)->valid)
        return;
    uint32_t n_rows = (*input)->n_rows;
    SkepSelection real =
        skep_selection_from_mask(arena, skep_bits_copy(arena, (*input)->valid, n_rows), n_rows);
    uint32_t *kept = skep_arena_array(arena, uint32_t, real.n_rows);
    for (uint32_t i = 0; i < real.n_rows; i++)
        kept[i] = (*groups)[real.rows[i]];
    *groups = kept;
    *input = skep_vector_take(arena, *input, &real);
}

static bool feed(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *input,
                 bool are_states, SkepArena *arena, GError **error) {
    for (uint32_t start = 0; start < input->n_rows; start += SKEP_BATCH_ROWS) {
        const SkepUserInstance *instance = ((States *)accumulator->foreign)->instance;
        const SkepLanguageOps *language = instance->language;
        uint32_t n_rows = MIN(SKEP_BATCH_ROWS, input->n_rows - start),
                 n_args = instance->function->call.n_args;
        SkepArenaMark mark = skep_arena_mark(arena);
        bool ok = are_states
                      ? language->merge(instance->own, groups + start,
                                        *skep_user_arguments(arena, &input, 1, start, n_rows), arena, error)
                      : language->update(instance->own, groups + start,
                                         skep_user_arguments(arena, input->children, n_args, start, n_rows),
                                         n_rows, arena, error);
        if (!skep_user_blame(instance->function, ok, error))
            return false;
        skep_arena_release(arena, mark);
    }
    return true;
}

static bool update(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                   SkepArena *arena, GError **error) {
    const uint32_t *groups = grouping->groups;
    keep_real_rows(&input, &groups, arena);
    return feed(accumulator, groups, input, false, arena, error);
}

static bool merge(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                  SkepArena *arena, GError **error) {
    return feed(accumulator, grouping->groups, input, true, arena, error);
}

static const SkepVector *emit(const SkepAccumulator *accumulator, const SkepSelection *chosen, bool as_states,
                              SkepArena *arena, GError **error) {
    SkepSelection groups = chosen ? *chosen : skep_selection_range(arena, 0, accumulator->n_groups);
    if (groups.n_rows == 0)
        return skep_vector_nulls(arena, as_states ? accumulator->state_type : accumulator->result_type, 0);
    States *states = accumulator->foreign;
    const SkepUserInstance *instance = states->instance;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&states->lock);
    const SkepVector **parts = NULL;
    uint32_t n_parts = 0;
    for (uint32_t start = 0; start < groups.n_rows; start += SKEP_BATCH_ROWS) {
        const SkepVector *part = (as_states ? instance->language->export : instance->language->finish)(
            instance->own, groups.rows + start, MIN(SKEP_BATCH_ROWS, groups.n_rows - start), arena, error);
        if (!skep_user_blame(instance->function, part, error))
            return NULL;
        skep_arena_append(arena, parts, n_parts, part);
    }
    return skep_vector_flatten(arena, n_parts == 1 ? parts[0] : skep_vector_concat(arena, parts, n_parts));
}

static const SkepVector *export(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, GError **error) {
    return emit(accumulator, groups, true, arena, error);
}

static const SkepVector *finish(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, GError **error) {
    return emit(accumulator, groups, false, arena, error);
}

SkepAggregateFunction skep_user_aggregate(const SkepUserFunction *function) {
    return (SkepAggregateFunction){.name = function->call.code.name,
                                   .update = update,
                                   .merge = merge,
                                   .export = export,
                                   .finish = finish,
                                   .user = function,
                                   .foreign = {function->signature.state, grow, size, reset, release}};
}

const SkepVector *skep_user_aggregate_of_nothing(const SkepCall *call, GError **error) {
    SkepBudget budget = {.limit_bytes = SIZE_MAX};
    g_auto(SkepAccumulator) accumulator =
        skep_accumulator(&call->user->aggregate, NULL, call->result_type, &budget);
    const SkepVector *one =
        skep_accumulator_grow(&accumulator, 1, error) ? finish(&accumulator, NULL, call->arena, error) : NULL;
    return one ? skep_vector_repeat(call->arena, one, 0, call->n_rows) : NULL;
}
