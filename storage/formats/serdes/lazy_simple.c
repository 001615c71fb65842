/* LazySimpleSerDe, and MultiDelimitSerDe, which differs only in that a word parts its fields. The lines of a
 * text file do not come to the first one's decoder: see text/lines.h. */
#include "storage/formats/serdes/serdes.h"

#include "storage/formats/serdes/split.h"
#include "storage/formats/text/render.h"
#include "storage/formats/text/search.h"

/* NULL if there is none. */
static const char *delimiter_word(const SkepLayout *layout, GError **error) {
    const char *word = skep_layout_property(layout, SKEP_DELIMITER_KEY);
    if (word && *word)
        return word;
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "MultiDelimitSerDe needs the serde property '%s'",
                   SKEP_DELIMITER_KEY);
    return NULL;
}

static bool has_word(const SkepLayout *layout) {
    return layout->serde == &skep_multi_delimit_serde;
}

static bool describe_lines(const SkepLayout *layout, SkepLineRules *rules, GError **error) {
    SkepTextDialect dialect;
    if (!skep_text_dialect_init(&dialect, layout, error))
        return false;
    const char *separator = has_word(layout) ? delimiter_word(layout, error) : dialect.separators;
    if (!separator)
        return false;
    *rules = (SkepLineRules){.separator = {*separator}, .separator_length = 1};
    return true;
}

/* Reading */

/* Without a word, the separator is one byte, which an escape may keep. */
SKEP_INLINE void split_records(SkepSplitter *splitter, const char *word, size_t length) {
    const SkepTextDialect *dialect = &splitter->reader->dialect;
    const SkepRecords *records = &splitter->records;
    char separator = dialect->separators[0],
         escape = (char)(dialect->has_escape ? dialect->escape : separator);
    uint32_t rest = dialect->last_takes_rest ? splitter->spec->layout->n_fields - 1 : UINT32_MAX;
    for (uint32_t i = 0; i < records->n_records; i++) {
        const char *at = records->bytes + records->spans[i].start, *end = at + records->spans[i].length;
        for (uint32_t field = 0; field < splitter->n_cut; field++) {
            const char *stop = field == rest ? end
                               : word        ? skep_find_word(at, end, word, length)
                                             : skep_find_either(at, end, separator, escape);
            while (!word && stop < end && *stop != separator)
                stop = skep_find_either(stop + 2, end, separator, escape);
            splitter->cells[field][i] = skep_span_within(records->bytes, at, stop);
            if (stop == end)
                break;
            at = stop + length;
        }
    }
}

static bool split(SkepSplitter *splitter, GError **error) {
    const SkepLayout *layout = splitter->spec->layout;
    if (!has_word(layout)) {
        split_records(splitter, NULL, 1);
        return true;
    }
    const char *word = delimiter_word(layout, error);
    if (word)
        split_records(splitter, word, strlen(word));
    return word != NULL;
}

static void *decoder_open(const SkepReadSpec *spec, GError **error) {
    return skep_splitter_new(sizeof(SkepSplitter), spec, split, true, error);
}

/* Writing */

typedef struct {
    const SkepWriteSpec *spec;
    SkepCellWriter *writer;
    const char *word; /* NULL for LazySimpleSerDe */
    char separator;
} Encoder;

static void *encoder_open(const SkepWriteSpec *spec, GError **error) {
    Encoder encoder = {.spec = spec};
    SkepLineRules rules;
    if (!describe_lines(spec->layout, &rules, error) ||
        !(encoder.writer = skep_cell_writer_new(spec, !has_word(spec->layout), error)))
        return NULL;
    encoder.separator = *rules.separator;
    encoder.word = has_word(spec->layout) ? delimiter_word(spec->layout, NULL) : NULL;
    return g_memdup2(&encoder, sizeof encoder);
}

/* The word cannot be escaped. It must not be in a cell, nor start in one and end in the word that follows. */
static bool check_word(const Encoder *encoder, uint32_t field, const SkepString *cells, uint32_t n_rows,
                       GError **error) {
    const SkepLayout *layout = encoder->spec->layout;
    const char *word = encoder->word;
    size_t length = strlen(word);
    for (uint32_t row = 0; row < n_rows; row++) {
        const char *at = skep_string_bytes(&cells[row]), *end = at + cells[row].length;
        for (; (at = skep_find_either(at, end, *word, *word)) < end; at++) {
            size_t n_within = MIN((size_t)(end - at), length);
            if (memcmp(at, word, n_within) == 0 &&
                (n_within == length ||
                 (field + 1 < layout->n_fields && memcmp(word + n_within, word, length - n_within) == 0)))
                return skep_fail(error, SKEP_ERROR_DATA,
                                 "A value of column %s would be cut short by the table's delimiter: choose "
                                 "another delimiter, or store the table as Parquet",
                                 layout->fields[field].name);
        }
    }
    return true;
}

static bool encode(void *state, SkepBatch *batch, SkepRecords *out, GError **error) {
    const Encoder *encoder = state;
    uint32_t n_fields = encoder->spec->layout->n_fields;
    SkepTextColumn *columns = skep_arena_new0(batch->arena, SkepTextColumn, n_fields);
    SkepString separator = encoder->word ? skep_text_word(batch->arena, encoder->word)
                                         : skep_text_keep(batch->arena, &encoder->separator, 1);
    for (uint32_t i = 0; i < n_fields; i++) {
        const SkepVector *vector = skep_batch_column(batch, i, error);
        const SkepString *cells =
            vector ? skep_cell_writer_render(encoder->writer, i, vector, batch->arena, error) : NULL;
        if (!cells || (encoder->word && !encoder->spec->is_verbatim &&
                       !check_word(encoder, i, cells, batch->n_rows, error)))
            return false;
        columns[i] = (SkepTextColumn){
            .cells = cells, .after = i + 1 < n_fields ? separator : skep_text_word(batch->arena, "\n")};
    }
    return skep_text_join(columns, n_fields, batch->n_rows, batch->arena, out, error);
}

static void encoder_close(void *state) {
    Encoder *encoder = state;
    if (encoder)
        skep_cell_writer_free(encoder->writer);
    g_free(encoder);
}

#define DELIMITED_SERDE(name)                                                                                \
    {                                                                                                        \
        .class_name = (name), .property_keys = skep_lazy_simple_keys, .describe_lines = describe_lines,      \
        .decoder_open = decoder_open, .decoder_load = skep_splitter_load,                                    \
        .decoder_read = skep_splitter_read, .decoder_close = skep_splitter_free,                             \
        .encoder_open = encoder_open, .encode = encode, .encoder_close = encoder_close                       \
    }

const SkepSerde skep_lazy_simple_serde =
    DELIMITED_SERDE("org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe");
const SkepSerde skep_multi_delimit_serde = DELIMITED_SERDE("org.apache.hadoop.hive.serde2.MultiDelimitSerDe");
