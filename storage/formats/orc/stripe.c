/* A stripe's footer lists its streams in the order that they lie in, so their places are sums of their sizes.
 */
#include "storage/formats/orc/stripe.h"

static bool place_streams(SkepOrcStripe *stripe, const SkepOrcStripeInfo *info, GError **error) {
    size_t n_columns = stripe->index->n_columns, n_bytes = n_columns * sizeof(SkepOrcStreams);
    if (stripe->footer->n_encodings < n_columns)
        return skep_orc_damaged(error, "a stripe has fewer columns than the file");
    if (!(stripe->columns = skep_heap_alloc(&stripe->heap, n_bytes, 8, error)))
        return false;
    memset(stripe->columns, 0, n_bytes);
    uint64_t offset = info->offset;
    for (size_t i = 0; i < stripe->footer->n_streams; i++) {
        const Orc__Stream *stream = stripe->footer->streams[i];
        if (stream->n_bytes > info->footer.offset - offset)
            return skep_orc_damaged(error, "a stream lies outside its stripe");
        if (stream->role < SKEP_ORC_N_ROLES && stream->column < n_columns)
            stripe->columns[stream->column].extents[stream->role] = (SkepOrcExtent){offset, stream->n_bytes};
        offset += stream->n_bytes;
    }
    return true;
}

/* As in Hive, a file that names no zone was written in the machine's. */
static void find_zone(SkepOrcStripe *stripe) {
    const char *name = stripe->footer->time_zone;
    GTimeZone *zone = name && *name ? skep_time_zone_find(name, strlen(name)) : skep_machine_zone();
    stripe->is_zone_unknown = name && *name && !zone;
    skep_clock_init(&stripe->clock, zone, stripe->index->writer == SKEP_ORC_WRITER_JAVA);
}

void skep_orc_block_ranges(const SkepReadSpec *spec, GArray *ranges) {
    const SkepOrcIndex *index = (const SkepOrcIndex *)spec->index;
    SkepOrcExtent footer = index->stripes[index->blocks[spec->block].stripe].footer;
    g_array_append_val(ranges, ((SkepByteRange){footer.offset, footer.n_bytes}));
}

/* A block's part of a stream is guessed from its share of the rows, to spare a request for the row index
 * first. */
static void add_streams(const SkepOrcStripe *stripe, const SkepOrcColumn *column, GArray *ranges) {
    if (column->state != SKEP_ORC_COLUMN_READABLE)
        return;
    double n_rows = (double)MAX(stripe->n_rows, 1),
           first = (double)stripe->index->blocks[stripe->spec->block].first_row;
    double end = first + (double)stripe->index->base.block_rows[stripe->spec->block];
    const SkepOrcExtent *extents = stripe->columns[column->id].extents;
    for (int role = 0; role <= ORC__ROLE__ROW_INDEX; role++) {
        uint64_t n_bytes = extents[role].n_bytes, from = 0, to = n_bytes,
                 margin = stripe->index->chunk_bytes / 2;
        bool is_whole = role == ORC__ROLE__ROW_INDEX || role == ORC__ROLE__DICTIONARY_DATA ||
                        (role == ORC__ROLE__LENGTH && extents[ORC__ROLE__DICTIONARY_DATA].n_bytes);
        if (!is_whole) {
            from = MAX((uint64_t)((double)n_bytes * first / n_rows), margin) - margin;
            to = MIN((uint64_t)((double)n_bytes * end / n_rows) + margin, n_bytes);
        }
        g_array_append_val(ranges, ((SkepByteRange){extents[role].offset + from, MAX(to, from) - from}));
    }
    for (uint32_t i = 0; column->children && i < column->type->n_children; i++)
        add_streams(stripe, &column->children[i], ranges);
}

static void announce_streams(const SkepOrcStripe *stripe) {
    const SkepReadSpec *spec = stripe->spec;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(SkepByteRange));
    for (uint32_t i = 0; i < spec->n_wanted && spec->wanted[i] < stripe->index->schema.n_fields; i++)
        add_streams(stripe, &stripe->index->schema.fields[spec->wanted[i]], ranges);
    skep_input_expect(spec->input, ranges->len, (SkepByteRange *)ranges->data, spec->budget);
}

SkepOrcStripe *skep_orc_stripe_open(const SkepReadSpec *spec, GError **error) {
    const SkepOrcIndex *index = (const SkepOrcIndex *)spec->index;
    const SkepOrcStripeInfo *info = &index->stripes[index->blocks[spec->block].stripe];
    g_autoptr(SkepOrcStripe) stripe = g_new(SkepOrcStripe, 1);
    *stripe = (SkepOrcStripe){.spec = spec,
                              .index = index,
                              .n_rows = info->n_rows,
                              .source = {spec->input, index->compression, index->chunk_bytes, spec->budget},
                              .heap = {.budget = spec->budget}};
    stripe->footer = skep_orc_read_message(&stripe->source, info->footer, &orc__stripe_footer__descriptor,
                                           &stripe->heap, error);
    if (!stripe->footer || !place_streams(stripe, info, error))
        return NULL;
    find_zone(stripe);
    if (!skep_fs_is_local(spec->file->path))
        announce_streams(stripe);
    return g_steal_pointer(&stripe);
}

void skep_orc_stripe_close(SkepOrcStripe *stripe) {
    if (!stripe)
        return;
    skep_orc_stripe_refund(stripe, 0);
    skep_heap_clear(&stripe->heap);
    g_free(stripe);
}

static const void *load_index(SkepOrcStripe *stripe, uint32_t column, Orc__Role role,
                              const ProtobufCMessageDescriptor *descriptor, GError **error) {
    SkepOrcStreams *streams = &stripe->columns[column];
    if (!streams->indexes[role])
        streams->indexes[role] =
            skep_orc_read_message(&stripe->source, streams->extents[role], descriptor, &stripe->heap, error);
    return streams->indexes[role];
}

const Orc__RowIndex *skep_orc_row_index(SkepOrcStripe *stripe, uint32_t column, GError **error) {
    return load_index(stripe, column, ORC__ROLE__ROW_INDEX, &orc__row_index__descriptor, error);
}

const Orc__BloomIndex *skep_orc_bloom_index(SkepOrcStripe *stripe, uint32_t column, Orc__Role role,
                                            GError **error) {
    static Orc__BloomIndex none = ORC__BLOOM_INDEX__INIT;
    g_autoptr(GError) failure = NULL;
    const Orc__BloomIndex *index = load_index(stripe, column, role, &orc__bloom_index__descriptor, &failure);
    /* Builds before Hive 1.2 put another message in this stream. */
    if (role == ORC__ROLE__BLOOM && g_error_matches(failure, SKEP_ERROR, SKEP_ERROR_CORRUPT))
        return stripe->columns[column].indexes[role] = &none;
    if (!index)
        g_propagate_error(error, g_steal_pointer(&failure));
    return index;
}

bool skep_orc_stripe_charge(SkepOrcStripe *stripe, size_t n_bytes, GError **error) {
    if (!skep_budget_charge(stripe->source.budget, n_bytes, error))
        return false;
    stripe->charged_bytes += n_bytes;
    return true;
}

void skep_orc_stripe_refund(SkepOrcStripe *stripe, size_t n_kept_bytes) {
    if (stripe->charged_bytes > n_kept_bytes)
        skep_budget_refund(stripe->source.budget, stripe->charged_bytes - n_kept_bytes);
    stripe->charged_bytes = n_kept_bytes;
}
