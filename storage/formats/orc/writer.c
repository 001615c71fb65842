/* Rows wait in builders until they make a row group, which the columns then encode and compress. This file
 * decides where groups and stripes end, and lays out the stripes and the tail. */
#include "storage/formats/orc/writer.h"

#include "storage/formats/orc/bloom.h"
#include "storage/formats/orc/column_writer.h"
#include "storage/formats/orc/events.h"
#include "storage/formats/orc/schema.h"

#include <inttypes.h>

/* Rows so large that a row group of them would pass this end the stripe early. */
#define MAX_WAITING_BYTES (64 << 20)
#define MINOR_VERSION 12
/* Streams shorter than this are gathered into one write. */
#define WRITE_BYTES (64 << 10)

typedef struct {
    SkepWriteSpec spec;
    SkepOrcWriting writing;
    size_t n_columns;
    SkepOrcColumnWriter **columns; /* by number */
    SkepBuilder **waiting;         /* by field */
    size_t n_waiting_rows, n_stripe_rows;
    uint64_t offset;
    SkepBytes unwritten;
    Orc__Footer footer; /* these two grow in the file's arena */
    Orc__Metadata metadata;

    GString *last_ids; /* of each stripe so far, if it writes events; else NULL */
    int64_t last_event[SKEP_N_EVENT_NUMBERS];
} Writer;

/* Columns */

static SkepOrcColumnWriter *add_column(Writer *writer, const SkepType *type, Orc__Kind kind) {
    SkepArena *arena = writer->writing.file_arena;
    SkepOrcColumnWriter *column = skep_arena_new0(arena, SkepOrcColumnWriter, 1);
    *column =
        (SkepOrcColumnWriter){.writing = &writer->writing, .type = type, .id = (uint32_t)writer->n_columns};
    skep_arena_append(arena, writer->columns, writer->n_columns, column);
    Orc__Type *message = skep_orc_message(arena, Orc__Type, ORC__TYPE__INIT);
    SKEP_ORC_SET(message, kind, kind);
    if (kind == ORC__KIND__CHAR || kind == ORC__KIND__VARCHAR)
        SKEP_ORC_SET(message, length, (uint32_t)type->length);
    if (kind == ORC__KIND__DECIMAL) {
        SKEP_ORC_SET(message, precision, (uint32_t)type->precision);
        SKEP_ORC_SET(message, scale, (uint32_t)type->scale);
    }
    skep_arena_append(arena, writer->footer.types, writer->footer.n_types, message);
    return column;
}

/* `name` is NULL unless the parent is a struct. `path` is what the lists of columns in properties call it. */
static bool add_child(Writer *writer, SkepOrcColumnWriter *parent, const SkepType *type, const char *name,
                      const char *path, GError **error) {
    SkepArena *arena = writer->writing.file_arena;
    const SkepOrcWriteOptions *options = &writer->writing.options;
    Orc__Kind kind;
    if (!skep_orc_kind_of(type, &kind))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "ORC cannot hold %s, which is of type %s", path,
                         type->name);
    SkepOrcColumnWriter *column = add_column(writer, type, kind);
    column->has_bloom =
        options->has_index && skep_orc_bloom_takes(type) && skep_orc_list_names(options->bloom_columns, path);
    column->may_be_coded = skep_type_is_text(type) && options->dictionary_share > 0 &&
                           !skep_orc_list_names(options->direct_columns, path);
    Orc__Type *message = writer->footer.types[parent->id];
    size_t n_siblings = message->n_children;
    skep_arena_append(arena, parent->children, n_siblings, column);
    skep_arena_append(arena, message->children, message->n_children, column->id);
    if (name)
        skep_arena_append(arena, message->names, message->n_names, skep_arena_strdup(arena, name));

    for (uint32_t i = 0; i < type->n_children; i++) {
        const char *child = kind == ORC__KIND__STRUCT ? type->child_names[i] : NULL;
        const char *step = child ? child : kind != ORC__KIND__MAP ? "_elem" : i == 0 ? "_key" : "_value";
        bool is_row = writer->last_ids && parent->id == 0; /* whose fields are the table's columns */
        g_autofree char *child_path = is_row ? g_strdup(step) : g_strconcat(path, ".", step, NULL);
        if (!add_child(writer, column, type->children[i], child, child_path, error))
            return false;
    }
    return true;
}

/* Output */

static bool drain(Writer *writer, GError **error) {
    size_t n_bytes = writer->unwritten.size;
    writer->unwritten.size = 0;
    return n_bytes == 0 ||
           skep_output_write(writer->spec.output, writer->unwritten.buffer.data, n_bytes, error);
}

static bool put_bytes(Writer *writer, const void *bytes, size_t n_bytes, GError **error) {
    writer->offset += n_bytes;
    if (writer->unwritten.size + n_bytes > WRITE_BYTES && !drain(writer, error))
        return false;
    return n_bytes > WRITE_BYTES
               ? skep_output_write(writer->spec.output, bytes, n_bytes, error)
               : skep_bytes_append(&writer->unwritten, writer->spec.budget, bytes, n_bytes, error);
}

static bool put_message(Writer *writer, SkepOrcSink *sink, const ProtobufCMessage *message, uint64_t *n_bytes,
                        GError **error) {
    SkepOrcEncoder encoder = {.sink = sink};
    bool ok = skep_orc_encode_message(&encoder, message, error) &&
              put_bytes(writer, encoder.stored.buffer.data, encoder.stored.size, error);
    *n_bytes = encoder.stored.size;
    skep_orc_encoder_clear(&encoder);
    return ok;
}

static bool set_up(Writer *writer, GError **error) {
    const SkepLayout *layout = writer->spec.layout;
    SkepOrcWriting *writing = &writer->writing;
    if (!skep_orc_write_options(layout, &writing->options, error))
        return false;
    writing->sink = (SkepOrcSink){.compression = skep_orc_codecs[writing->options.codec].compression,
                                  .chunk_bytes = writing->options.chunk_bytes,
                                  .budget = writer->spec.budget};
    static const SkepType no_fields = {.kind = SKEP_TYPE_STRUCT, .phys = SKEP_PHYS_STRUCT};
    SkepOrcColumnWriter *root = add_column(writer, &no_fields, ORC__KIND__STRUCT);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepField *field = &layout->fields[i];
        if (!add_child(writer, root, field->type, field->name, field->name, error))
            return false;
        writer->waiting[i] = skep_builder_new(field->type, writer->spec.budget);
    }
    return put_bytes(writer, SKEP_ORC_MAGIC, SKEP_ORC_MAGIC_BYTES, error);
}

void *skep_orc_writer_open(const SkepWriteSpec *spec, GError **error) {
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){.spec = *spec,
                       .writing = {.file_arena = skep_arena_new(),
                                   .stripe_arena = skep_arena_new(),
                                   .scratch = skep_arena_new()},
                       .waiting = g_new0(SkepBuilder *, spec->layout->n_fields),
                       .last_ids = skep_orc_is_event_layout(spec->layout) ? g_string_new("") : NULL,
                       .footer = ORC__FOOTER__INIT,
                       .metadata = ORC__METADATA__INIT};
    if (set_up(writer, error))
        return writer;
    skep_orc_writer_close(writer);
    return NULL;
}

/* Row groups and stripes */

static bool end_group(Writer *writer, GError **error) {
    SkepOrcColumnWriter *root = writer->columns[0];
    SkepVector rows = {.phys = SKEP_PHYS_STRUCT, .n_rows = (uint32_t)writer->n_waiting_rows};
    for (uint32_t i = 0; writer->last_ids && i < SKEP_N_EVENT_NUMBERS; i++)
        writer->last_event[i] =
            (int64_t)skep_vector_value(skep_builder_vector(writer->waiting[i]), rows.n_rows - 1).integer;
    if (!skep_orc_column_writer_add(root, &rows, error))
        return false;
    for (uint32_t i = 0; i < writer->spec.layout->n_fields; i++) {
        if (!skep_orc_column_writer_add(root->children[i], skep_builder_vector(writer->waiting[i]), error))
            return false;
        skep_builder_reset(writer->waiting[i]);
    }
    writer->n_stripe_rows += writer->n_waiting_rows;
    writer->n_waiting_rows = 0;
    return true;
}

/* Writes streams [first, end) of every column. */
static bool put_streams(Writer *writer, size_t first, size_t end, Orc__StripeFooter *footer,
                        uint64_t *n_bytes, GError **error) {
    SkepArena *arena = writer->writing.stripe_arena;
    for (uint32_t id = 0; id < writer->n_columns; id++) {
        for (size_t i = first; i < end; i++) {
            const SkepOrcEncoder *encoder = &writer->columns[id]->streams[i];
            if (!encoder->sink)
                continue;
            Orc__Stream *stream = skep_orc_message(arena, Orc__Stream, ORC__STREAM__INIT);
            SKEP_ORC_SET(stream, role, encoder->role);
            SKEP_ORC_SET(stream, column, id);
            SKEP_ORC_SET(stream, n_bytes, encoder->stored.size);
            skep_arena_append(arena, footer->streams, footer->n_streams, stream);
            *n_bytes += encoder->stored.size;
            if (!put_bytes(writer, encoder->stored.buffer.data, encoder->stored.size, error))
                return false;
        }
    }
    return true;
}

static bool end_stripe(Writer *writer, GError **error) {
    SkepOrcWriting *writing = &writer->writing;
    SkepArena *arena = writing->file_arena;
    Orc__StripeFooter footer = ORC__STRIPE_FOOTER__INIT;
    footer.time_zone = "UTC";
    Orc__StripeStatistics *statistics =
        skep_orc_message(arena, Orc__StripeStatistics, ORC__STRIPE_STATISTICS__INIT);
    for (size_t id = 0; id < writer->n_columns; id++) {
        SkepOrcColumnWriter *column = writer->columns[id];
        Orc__Encoding *encoding = skep_orc_column_writer_finish(column, error);
        if (!encoding)
            return false;
        skep_arena_append(writing->stripe_arena, footer.encodings, footer.n_encodings, encoding);
        skep_arena_append(arena, statistics->columns, statistics->n_columns,
                          skep_orc_summary_message(&column->stripe, column->type, arena));
    }
    skep_arena_append(arena, writer->metadata.stripes, writer->metadata.n_stripes, statistics);
    const int64_t *last = writer->last_event;
    if (writer->last_ids)
        g_string_append_printf(writer->last_ids, "%" PRId64 ",%" PRId64 ",%" PRId64 ";",
                               last[SKEP_EVENT_WRITE], last[SKEP_EVENT_BUCKET], last[SKEP_EVENT_ROW]);

    Orc__Stripe *stripe = skep_orc_message(arena, Orc__Stripe, ORC__STRIPE__INIT);
    SKEP_ORC_SET(stripe, offset, writer->offset);
    SKEP_ORC_SET(stripe, n_rows, writer->n_stripe_rows);
    stripe->has_index_bytes = stripe->has_data_bytes = stripe->has_footer_bytes = true;
    skep_arena_append(arena, writer->footer.stripes, writer->footer.n_stripes, stripe);
    bool ok = put_streams(writer, SKEP_ORC_STREAM_ROW_INDEX, SKEP_ORC_N_STREAMS, &footer,
                          &stripe->index_bytes, error) &&
              put_streams(writer, 0, SKEP_ORC_STREAM_ROW_INDEX, &footer, &stripe->data_bytes, error) &&
              put_message(writer, &writing->sink, &footer.base, &stripe->footer_bytes, error);
    for (size_t id = 0; id < writer->n_columns; id++)
        skep_orc_column_writer_clear(writer->columns[id]);
    skep_arena_reset(writing->stripe_arena);
    writer->n_stripe_rows = 0;
    return ok;
}

static bool write_stripe(Writer *writer, GError **error) {
    return (writer->n_waiting_rows == 0 || end_group(writer, error)) &&
           (writer->n_stripe_rows == 0 || end_stripe(writer, error));
}

static bool is_stripe_full(const Writer *writer) {
    const SkepOrcWriteOptions *options = &writer->writing.options;
    size_t n_bytes = 0;
    if (writer->n_stripe_rows + writer->n_waiting_rows >= options->stripe_rows)
        return true;
    if (writer->n_waiting_rows > 0) {
        for (uint32_t i = 0; i < writer->spec.layout->n_fields; i++)
            n_bytes += skep_builder_size(writer->waiting[i]);
        return n_bytes >= MAX_WAITING_BYTES;
    }
    for (size_t id = 0; id < writer->n_columns; id++)
        n_bytes += skep_orc_column_writer_size(writer->columns[id]);
    return n_bytes >= options->stripe_bytes ||
           skep_arena_size(writer->writing.stripe_arena) >= MAX_WAITING_BYTES;
}

bool skep_orc_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    const SkepOrcWriteOptions *options = &writer->writing.options;
    if (!skep_batch_load_all(batch, error))
        return false;
    for (uint32_t first = 0, n_rows; first < batch->n_rows; first += n_rows) {
        size_t n_most = MIN(options->group_rows, options->stripe_rows - writer->n_stripe_rows);
        n_rows = (uint32_t)MIN(batch->n_rows - first, n_most - writer->n_waiting_rows);
        for (uint32_t i = 0; i < writer->spec.layout->n_fields; i++) {
            SkepArenaMark mark = skep_arena_mark(batch->arena);
            const SkepVector *piece = skep_vector_slice(batch->arena, batch->columns[i], first, n_rows);
            if (!skep_builder_append(writer->waiting[i], piece, batch->arena, error))
                return false;
            skep_arena_release(batch->arena, mark);
        }
        writer->n_waiting_rows += n_rows;
        if ((writer->n_waiting_rows == options->group_rows && !end_group(writer, error)) ||
            (is_stripe_full(writer) && !write_stripe(writer, error)))
            return false;
    }
    return true;
}

static void release_buffers(Writer *writer) {
    for (uint32_t i = 0; i < writer->spec.layout->n_fields; i++)
        g_clear_pointer(&writer->waiting[i], skep_builder_free);
    skep_bytes_clear(&writer->writing.sink.scratch);
    skep_bytes_clear(&writer->unwritten);
    g_clear_pointer(&writer->writing.scratch, skep_arena_free);
}

bool skep_orc_writer_flush(void *state, GError **error) {
    Writer *writer = state;
    if (!write_stripe(writer, error) || !drain(writer, error))
        return false;
    release_buffers(writer);
    writer->writing.scratch = skep_arena_new();
    for (uint32_t i = 0; i < writer->spec.layout->n_fields; i++)
        writer->waiting[i] = skep_builder_new(writer->spec.layout->fields[i].type, writer->spec.budget);
    return true;
}

/* The tail */

static void add_note(Writer *writer, const char *name, const char *value) {
    SkepArena *arena = writer->writing.file_arena;
    Orc__Note *note = skep_orc_message(arena, Orc__Note, ORC__NOTE__INIT);
    note->name = (char *)name;
    SKEP_ORC_SET(note, value, ((ProtobufCBinaryData){strlen(value), (uint8_t *)value}));
    skep_arena_append(arena, writer->footer.notes, writer->footer.n_notes, note);
}

/* Hive bounds each stripe's ids by the first, and passes over a file of deletes whose count of them is 0. */
static void describe_events(Writer *writer) {
    uint64_t n_events = writer->columns[0]->file.n_values;
    uint64_t n_deletes = writer->last_event[SKEP_EVENT_OPERATION] == SKEP_OPERATION_DELETE ? n_events : 0;
    add_note(writer, "hive.acid.key.index", writer->last_ids->str);
    add_note(writer, "hive.acid.stats",
             skep_arena_printf(writer->writing.file_arena, "%" PRIu64 ",0,%" PRIu64, n_events - n_deletes,
                               n_deletes));
    add_note(writer, "hive.acid.version", "2");
}

static void complete_footer(Writer *writer) {
    Orc__Footer *footer = &writer->footer;
    const SkepOrcWriteOptions *options = &writer->writing.options;
    SkepArena *arena = writer->writing.file_arena;
    SKEP_ORC_SET(footer, header_bytes, SKEP_ORC_MAGIC_BYTES);
    SKEP_ORC_SET(footer, content_bytes, writer->offset);
    SKEP_ORC_SET(footer, n_rows, writer->columns[0]->file.n_values);
    SKEP_ORC_SET(footer, group_rows, options->has_index ? (uint32_t)options->group_rows : 0);
    SKEP_ORC_SET(footer, writer, SKEP_ORC_WRITER_SKEP);
    SKEP_ORC_SET(footer, calendar, ORC__CALENDAR__PROLEPTIC);
    footer->software = "skep " SKEP_VERSION;
    if (writer->last_ids)
        describe_events(writer);
    for (size_t id = 0; id < writer->n_columns; id++)
        skep_arena_append(
            arena, footer->statistics, footer->n_statistics,
            skep_orc_summary_message(&writer->columns[id]->file, writer->columns[id]->type, arena));
}

bool skep_orc_writer_finish(void *state, GError **error) {
    Writer *writer = state;
    SkepOrcSink *sink = &writer->writing.sink, plain = {.budget = writer->spec.budget};
    if (!write_stripe(writer, error))
        return false;
    complete_footer(writer);
    Orc__PostScript script = ORC__POST_SCRIPT__INIT;
    SKEP_ORC_SET(&script, codec, writer->writing.options.codec);
    SKEP_ORC_SET(&script, chunk_bytes, sink->chunk_bytes);
    SKEP_ORC_SET(&script, writer_version, SKEP_ORC_VERSION_UTC);
    script.has_footer_bytes = script.has_metadata_bytes = true;
    script.n_version = 2;
    script.version = (uint32_t[]){0, MINOR_VERSION};
    script.magic = SKEP_ORC_MAGIC;
    uint64_t script_bytes;
    return put_message(writer, sink, &writer->metadata.base, &script.metadata_bytes, error) &&
           put_message(writer, sink, &writer->footer.base, &script.footer_bytes, error) &&
           put_message(writer, &plain, &script.base, &script_bytes, error) &&
           put_bytes(writer, &(uint8_t){(uint8_t)script_bytes}, 1, error) && drain(writer, error);
}

void skep_orc_writer_close(void *state) {
    Writer *writer = state;
    if (!writer)
        return;
    for (size_t id = 0; id < writer->n_columns; id++)
        skep_orc_column_writer_clear(writer->columns[id]);
    release_buffers(writer);
    g_free((void *)writer->waiting);
    if (writer->last_ids)
        g_string_free(writer->last_ids, TRUE);
    skep_arena_free(writer->writing.file_arena);
    skep_arena_free(writer->writing.stripe_arena);
    g_free(writer);
}
