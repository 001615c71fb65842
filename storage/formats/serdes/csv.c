/* OpenCSVSerde. The grammar of a field is in text/quotes.h. */
#include "storage/formats/serdes/serdes.h"

#include "storage/formats/serdes/split.h"
#include "storage/formats/text/framing.h"
#include "storage/formats/text/quotes.h"
#include "storage/formats/text/render.h"

#define ESCAPE "escapeChar"
#define QUOTE "quoteChar"
#define SEPARATOR "separatorChar"
#define QUOTES_ALL "applyQuotesToAll"

#define HAS_PAIRS (UINT32_C(1) << 31) /* in the length of a cell */

static const char *const property_keys[] = {
    QUOTES_ALL, ESCAPE, QUOTE, SEPARATOR, SKEP_ENCODING_KEY, SKEP_CSV_TYPED_KEY, SKEP_NULL_TEXT_KEY, NULL};

static bool is_typed(const SkepLayout *layout) {
    return skep_layout_flag(layout, SKEP_CSV_TYPED_KEY, false);
}

static const char *character(const SkepLayout *layout, const char *key, const char *otherwise) {
    const char *value = skep_layout_property(layout, key);
    return value ? value : otherwise;
}

/* As in Hive, a property's first character counts, and an escape of '"' means a backslash when reading. An
 * empty one stands for the zero byte. */
static bool describe_lines(const SkepLayout *layout, SkepLineRules *rules, GError **error) {
    const char *separator = character(layout, SEPARATOR, ",");
    char escape = *character(layout, ESCAPE, "\"");
    *rules = (SkepLineRules){
        .separator_length = MAX(strnlen(separator, (size_t)(g_utf8_next_char(separator) - separator)), 1),
        .has_quotes = true,
        .drops_blank_lines = is_typed(layout),
        .quote = *character(layout, QUOTE, "\""),
        .escape = (char)(escape == '"' ? '\\' : escape)};
    memcpy(rules->separator, separator, rules->separator_length);
    if ((rules->quote | rules->escape) & 0x80)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "A " QUOTE " or " ESCAPE " outside ASCII is not supported");
    return (*separator != rules->quote && *separator != rules->escape) ||
           skep_fail(error, SKEP_ERROR_SEMANTIC, "The table's " SEPARATOR " is also its quote or its escape");
}

/* Reading */

typedef struct {
    SkepSplitter base;
    SkepLineRules rules;
    bool has_pairs; /* in any cell of the window */
} Decoder;

static bool split(SkepSplitter *splitter, GError **error) {
    Decoder *decoder = (Decoder *)splitter;
    const SkepLineRules rules = decoder->rules;
    const SkepRecords records = splitter->records;
    bool has_pairs = false;
    for (uint32_t i = 0; i < records.n_records; i++) {
        const char *at = records.bytes + records.spans[i].start, *end = at + records.spans[i].length;
        for (uint32_t field = 0; field < splitter->n_cut && records.spans[i].length > 0; field++) {
            SkepCsvField found = skep_csv_field(&rules, at, end);
            if (found.is_open)
                return skep_splitter_fail(splitter, i, "has a quote that is not closed", error);
            SkepSpan cell = skep_span_within(records.bytes, found.start, found.stop);
            splitter->cells[field][i] =
                (SkepSpan){cell.start, cell.length | (found.has_pairs ? HAS_PAIRS : 0)};
            has_pairs |= found.has_pairs;
            if (found.end == end)
                break;
            at = found.end + rules.separator_length;
        }
    }
    decoder->has_pairs = has_pairs;
    return true;
}

static void *decoder_open(const SkepReadSpec *spec, GError **error) {
    SkepLineRules rules;
    Decoder *decoder = describe_lines(spec->layout, &rules, error)
                           ? skep_splitter_new(sizeof(Decoder), spec, split, is_typed(spec->layout), error)
                           : NULL;
    if (decoder)
        decoder->rules = rules;
    return decoder;
}

/* A column's cells must lie in one text, so if one has to be rewritten, all are copied. */
static const SkepVector *decoder_read(void *state, uint32_t field, const SkepSelection *selection,
                                      SkepArena *arena, GError **error) {
    Decoder *decoder = state;
    if (!skep_splitter_split(&decoder->base, error))
        return NULL;
    const SkepRecords *records = &decoder->base.records;
    const SkepSpan *cells = decoder->base.cells[field];
    uint32_t n_rows = selection ? selection->n_rows : records->n_records, flags = 0;
    size_t n_bytes = 0;
    for (uint32_t i = 0; decoder->has_pairs && i < n_rows; i++) {
        SkepSpan cell = cells[selection ? selection->rows[i] : i];
        flags |= cell.start == SKEP_NO_CELL ? 0 : cell.length;
        n_bytes += cell.start == SKEP_NO_CELL ? 0 : cell.length & ~HAS_PAIRS;
    }
    if (!(flags & HAS_PAIRS))
        return skep_splitter_read(state, field, selection, arena, error);
    SkepSpan *copies = skep_arena_copy(arena, cells, records->n_records * sizeof *cells);
    char *text = skep_arena_buffer(arena, n_bytes), *out = text;
    for (uint32_t i = 0; i < n_rows; i++) {
        uint32_t row = selection ? selection->rows[i] : i, length = cells[row].length & ~HAS_PAIRS;
        if (cells[row].start == SKEP_NO_CELL)
            continue;
        const char *at = records->bytes + cells[row].start, *start = out;
        out = cells[row].length & HAS_PAIRS ? skep_csv_undo_pairs(&decoder->rules, at, at + length, out)
                                            : mempcpy(out, at, length);
        copies[row] = skep_span_within(text, start, out);
    }
    return skep_cell_reader_read(decoder->base.reader, field, text, copies, records->n_records, selection,
                                 arena);
}

/* Writing */

typedef struct {
    const SkepWriteSpec *spec;
    SkepLineRules rules;
    char before_quote; /* another quote, unless the table names an escape */
    bool quotes_all;
    const char *null_text;
} Encoder;

static void *encoder_open(const SkepWriteSpec *spec, GError **error) {
    Encoder encoder = {.spec = spec, .quotes_all = skep_layout_flag(spec->layout, QUOTES_ALL, true)};
    if (!describe_lines(spec->layout, &encoder.rules, error))
        return NULL;
    encoder.null_text = is_typed(spec->layout) ? character(spec->layout, SKEP_NULL_TEXT_KEY, "\\N") : "";
    char escape = *character(spec->layout, ESCAPE, "");
    encoder.before_quote = (char)(escape && escape != '"' ? escape : encoder.rules.quote);
    if (encoder.rules.quote)
        return g_memdup2(&encoder, sizeof encoder);
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                   "Writing CSV without a " QUOTE " is not supported");
    return NULL;
}

static SkepString escape_cell(const Encoder *encoder, const char *at, const char *end, SkepArena *arena) {
    char *text = skep_arena_buffer(arena, 2 * (size_t)(end - at)), *out = text;
    for (; at < end; at++) {
        *out = (char)(*at == encoder->rules.quote ? encoder->before_quote : encoder->rules.escape);
        out += *at == encoder->rules.quote || *at == encoder->rules.escape;
        *out++ = *at;
    }
    return skep_string(text, (uint32_t)(out - text));
}

static SkepTextColumn encode_column(const Encoder *encoder, const SkepVector *strings, SkepArena *arena) {
    const SkepLineRules *rules = &encoder->rules;
    SkepString *cells = skep_arena_array(arena, SkepString, strings->n_rows);
    SkepString null = skep_text_word(arena, encoder->null_text);
    uint64_t *quoted = encoder->quotes_all ? NULL : skep_bits_new(arena, strings->n_rows, false);
    for (uint32_t row = 0; row < strings->n_rows; row++) {
        const SkepString *value = (const SkepString *)strings->data + row;
        const char *at = skep_string_bytes(value), *end = at + value->length;
        if (skep_vector_is_null(strings, row)) {
            cells[row] = null;
            continue;
        }
        bool is_escaped = skep_find_either(at, end, rules->quote, rules->escape) < end;
        cells[row] = is_escaped ? escape_cell(encoder, at, end, arena) : *value;
        bool is_alone = encoder->spec->layout->n_fields == 1; /* where a blank line is a NULL */
        if (quoted && (is_escaped || (is_alone && at == end) ||
                       skep_find_any(at, end, *rules->separator, '\n', '\r', '\r') < end))
            skep_bit_set(quoted, row);
    }
    return (SkepTextColumn){
        .cells = cells, .quote = rules->quote, .quoted = quoted ? quoted : strings->valid};
}

static bool encode(void *state, SkepBatch *batch, SkepRecords *out, GError **error) {
    const Encoder *encoder = state;
    const SkepLayout *layout = encoder->spec->layout;
    SkepTextColumn *columns = skep_arena_new0(batch->arena, SkepTextColumn, layout->n_fields);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepVector *vector = skep_batch_column(batch, i, error);
        if (!vector)
            return false;
        if (skep_type_is_nested(layout->fields[i].type))
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "OpenCSVSerde cannot write column %s, of type %s",
                             layout->fields[i].name, layout->fields[i].type->name);
        columns[i] = encode_column(
            encoder,
            skep_text_render(batch->arena, vector, layout->fields[i].type, true, encoder->spec->environment),
            batch->arena);
        columns[i].after = i + 1 < layout->n_fields ? skep_text_keep(batch->arena, encoder->rules.separator,
                                                                     encoder->rules.separator_length)
                                                    : skep_text_word(batch->arena, "\n");
    }
    return skep_text_join(columns, layout->n_fields, batch->n_rows, batch->arena, out, error);
}

const SkepSerde skep_csv_serde = {
    .class_name = "org.apache.hadoop.hive.serde2.OpenCSVSerde",
    .property_keys = property_keys,
    .describe_lines = describe_lines,
    .decoder_open = decoder_open,
    .decoder_load = skep_splitter_load,
    .decoder_read = decoder_read,
    .decoder_close = skep_splitter_free,
    .encoder_open = encoder_open,
    .encode = encode,
    .encoder_close = g_free,
};
