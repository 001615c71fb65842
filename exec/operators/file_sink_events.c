/* Turns the rows that a sink gets into a transactional table's events. */
#include "common/list.h"
#include "exec/operators/file_sink_parts.h"
#include "exec/operators/id_set.h"

static const SkepVector *given(const SkepSink *sink, const SkepBatch *batch, SkepEventNumber number) {
    return batch->columns[sink->plan->layout->n_fields + number - SKEP_EVENT_WRITE];
}

/* Sorted, the ids of a row that several source rows matched are neighbours. */
static bool check_once_each(const SkepSink *sink, SkepSinkGroup *group, const SkepBatch *batch,
                            GError **error) {
    const int64_t *writes = skep_id_numbers(batch->arena, given(sink, batch, SKEP_EVENT_WRITE));
    const int64_t *buckets = skep_id_numbers(batch->arena, given(sink, batch, SKEP_EVENT_BUCKET));
    const int64_t *rows = skep_id_numbers(batch->arena, given(sink, batch, SKEP_EVENT_ROW));
    for (uint32_t i = 0; i < batch->n_rows; i++) {
        SkepRowId id = {writes[i], buckets[i], rows[i]}, *last = &group->last_id;
        if (id.row == last->row && id.write == last->write && id.bucket == last->bucket)
            return skep_fail(error, SKEP_ERROR_CARDINALITY,
                             "Cardinality Violation in Merge statement: several source rows match one row of "
                             "%s%s%s, with ROW__ID {%" G_GINT64_FORMAT ", %" G_GINT64_FORMAT
                             ", %" G_GINT64_FORMAT "}",
                             sink->plan->name, *group->partition ? "/" : "", group->partition, id.write,
                             id.bucket, id.row);
        *last = id;
    }
    return true;
}

SkepBatch *skep_sink_choose_deletes(const SkepSink *sink, SkepSinkGroup *group, SkepBatch *batch,
                                    GError **error) {
    if (sink->plan->events.refuses_repeats && !check_once_each(sink, group, batch, error))
        return NULL;
    const int64_t *is_deleted = skep_id_numbers(batch->arena, given(sink, batch, SKEP_EVENT_AUTHOR));
    uint64_t *mask = skep_bits_new(batch->arena, batch->n_rows, false);
    for (uint32_t i = 0; i < batch->n_rows; i++)
        mask[i / 64] |= (uint64_t)(is_deleted[i] != 0) << i % 64;
    SkepSelection deleted = skep_selection_from_mask(batch->arena, mask, batch->n_rows);
    if (deleted.n_rows < batch->n_rows)
        batch = skep_batch_select(batch, &deleted);
    return skep_batch_load_all(batch, error) ? batch : NULL;
}

static const SkepVector *constant(const SkepBatch *batch, SkepEventNumber number, int64_t value) {
    return skep_vector_constant(batch->arena, skep_event_number_type(number), &(SkepValue){.integer = value},
                                batch->n_rows);
}

static const SkepVector *next_numbers(const SkepSinkFile *file, const SkepBatch *batch) {
    SkepVector *numbers = skep_vector_new(batch->arena, SKEP_PHYS_I64, batch->n_rows);
    numbers->min = (int64_t)file->n_rows;
    numbers->max = numbers->min + batch->n_rows;
    for (uint32_t i = 0; i < batch->n_rows; i++)
        ((int64_t *)numbers->data)[i] = numbers->min + i;
    return numbers;
}

SkepBatch *skep_sink_make_events(const SkepSink *sink, const SkepSinkFile *file, const SkepBatch *batch) {
    const SkepEventSink *plan = &sink->plan->events;
    uint32_t n_fields = sink->plan->layout->n_fields;
    SkepBatch *events = skep_batch_new(batch->arena, SKEP_N_EVENT_NUMBERS + 1, batch->n_rows);
    const SkepVector **columns = events->columns;
    columns[SKEP_EVENT_OPERATION] =
        constant(batch, SKEP_EVENT_OPERATION, n_fields ? SKEP_OPERATION_INSERT : SKEP_OPERATION_DELETE);
    columns[SKEP_EVENT_AUTHOR] = plan->kind == SKEP_EVENTS_COPIED
                                     ? given(sink, batch, SKEP_EVENT_AUTHOR)
                                     : constant(batch, SKEP_EVENT_AUTHOR, plan->write);
    if (plan->kind == SKEP_EVENTS_INSERTS) {
        columns[SKEP_EVENT_WRITE] = columns[SKEP_EVENT_AUTHOR];
        columns[SKEP_EVENT_BUCKET] =
            constant(batch, SKEP_EVENT_BUCKET, skep_bucket_pack(file->bucket, plan->statement));
        columns[SKEP_EVENT_ROW] = next_numbers(file, batch);
    } else {
        for (SkepEventNumber number = SKEP_EVENT_WRITE; number <= SKEP_EVENT_ROW; number++)
            columns[number] = given(sink, batch, number);
    }
    SkepVector *rows = n_fields
                           ? skep_struct_new(batch->arena, batch->n_rows, n_fields)
                           : skep_vector_nulls(batch->arena, sink->written->fields[SKEP_N_EVENT_NUMBERS].type,
                                               batch->n_rows);
    for (uint32_t i = 0; i < n_fields; i++)
        rows->children[i] = skep_vector_flatten(batch->arena, batch->columns[i]);
    columns[SKEP_N_EVENT_NUMBERS] = rows;
    return events;
}
