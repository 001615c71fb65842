/* The first lines of the first file decide the delimiter and where the rows start. Every file is then read
 * under each way of quoting in turn, until one gives all rows the same number of fields. */
#include "storage/infer/infer.h"

#include "storage/formats/serdes/serdes.h"
#include "storage/formats/text/dialect.h"
#include "storage/formats/text/index.h"
#include "storage/formats/text/quotes.h"
#include "storage/formats/text/records.h"
#include "storage/formats/text/text.h"
#include "storage/infer/guess.h"

#define DELIMITERS "\001\t,;|"
#define HIVE_NULL "\\N"
#define SAMPLE_RECORDS 1000
#define MAX_TITLE_RECORDS 20
#define MAX_COLUMNS 100000
#define MEMORY_BYTES ((size_t)4 << 30)
#define SHOWN_BYTES 60

typedef enum { QUOTES_DOUBLED, QUOTES_ESCAPED, QUOTES_NONE } Quoting;

typedef struct {
    SkepInferred *table;
    const SkepInferHints *hints;
    SkepLineRules rules;

    const SkepFileStatus *file; /* being read */
    uint64_t n_records;         /* of it, before this one */
    const char *record, *record_end;
    GArray *fields; /* of SkepCsvField: the record's */
    bool has_stray_quote;

    uint32_t n_columns, n_titles;        /* records before the first that has the columns */
    const char **first;                  /* that record's fields, in the first file */
    const char *first_path, *other_path; /* of a file in which they differ */
    SkepGuess *rest, *firsts; /* by column: of the records after the first in each file, and of those */
    uint64_t n_empty_rows;
    bool has_quotes, has_blank_lines, has_hive_nulls;
} Survey;

static SkepLineRules rules_of(char delimiter, Quoting quoting) {
    return (SkepLineRules){.separator = {delimiter},
                           .separator_length = 1,
                           .has_quotes = quoting != QUOTES_NONE,
                           .quote = quoting == QUOTES_NONE ? '\0' : '"',
                           .escape = quoting == QUOTES_ESCAPED ? '\\' : '\0'};
}

static SkepCsvField field_at(const Survey *survey, uint32_t i) {
    return g_array_index(survey->fields, SkepCsvField, i);
}

static size_t length_of(SkepCsvField field) {
    return (size_t)(field.stop - field.start);
}

static bool is_blank(const Survey *survey) {
    return skep_csv_skip_spaces(&survey->rules, survey->record, survey->record_end) == survey->record_end;
}

static uint32_t count_filled(const Survey *survey) {
    uint32_t n_filled = 0;
    for (uint32_t i = 0; i < survey->fields->len; i++)
        n_filled += length_of(field_at(survey, i)) > 0;
    return n_filled;
}

static void split_record(Survey *survey) {
    g_array_set_size(survey->fields, 0);
    survey->has_stray_quote = false;
    for (const char *at = survey->record; at <= survey->record_end && survey->fields->len <= MAX_COLUMNS;) {
        SkepCsvField field = skep_csv_field(&survey->rules, at, survey->record_end);
        g_array_append_val(survey->fields, field);
        survey->has_quotes |= field.start != at;
        survey->has_stray_quote |= field.has_stray_quote || field.is_open;
        at = field.end + 1;
    }
}

static bool fail_record(const Survey *survey, const char *complaint, GError **error) {
    g_autofree char *shown =
        g_utf8_make_valid(survey->record, MIN(survey->record_end - survey->record, SHOWN_BYTES));
    return skep_fail(error, SKEP_ERROR_CORRUPT, "In %s, record %" G_GUINT64_FORMAT ", which starts '%s', %s",
                     survey->file->path, survey->n_records + 1, shown, complaint);
}

typedef bool (*Visit)(Survey *survey, void *data, GError **error);

static bool visit_records(Survey *survey, SkepTextRecords *records, uint64_t n_wanted, Visit visit,
                          void *data, GError **error) {
    do {
        /* A sample goes a record at a time, so that a fault does not hide those before it. */
        if (!skep_text_records_advance(records, n_wanted == UINT64_MAX ? SKEP_BATCH_ROWS : 1, error))
            return false;
        for (uint32_t i = 0; i < records->n_records; i++, survey->n_records++) {
            survey->record = (const char *)records->text.buffer.data + records->spans[i].start;
            survey->record_end = survey->record + records->spans[i].length;
            split_record(survey);
            if (!visit(survey, data, error))
                return false;
        }
    } while (records->n_records > 0 && survey->n_records < n_wanted);
    return true;
}

static bool read_file(Survey *survey, const SkepFileStatus *file, uint64_t n_wanted, Visit visit, void *data,
                      GError **error) {
    SkepProperty encoding = {SKEP_ENCODING_KEY, survey->hints->encoding};
    SkepLayout layout = {.format = &skep_text_format,
                         .serde = &skep_lazy_simple_serde,
                         .n_properties = encoding.value != NULL,
                         .properties = &encoding};
    SkepTextFraming framing;
    g_autoptr(SkepInput) input = skep_input_open(file, error);
    SkepFileIndex *index = input && skep_text_framing_init(&framing, &layout, file->path, error)
                               ? skep_text_index_new(&layout, file, input, error)
                               : NULL;
    if (!index)
        return false;
    framing.rules = survey->rules;
    survey->file = file;
    survey->n_records = 0;
    SkepBudget budget = {.limit_bytes = MEMORY_BYTES};
    g_autofree SkepTextRecords *records = g_new0(SkepTextRecords, 1);
    records->source = skep_text_source_of((SkepTextIndex *)index, file, input, &framing);
    records->budget = &budget;
    bool ok = visit_records(survey, records, n_wanted, visit, data, error);
    skep_text_records_clear(records);
    skep_text_index_free(index);
    return ok;
}

/* The delimiter */

typedef struct {
    uint32_t n_records;
    struct {
        uint32_t n_fields, n_filled; /* no fields for a blank line */
    } records[SAMPLE_RECORDS];
    uint32_t n_columns, n_agreeing; /* the commonest number of fields, and the records that have it */
    uint32_t n_titles;
} Sample;

static bool sample_record(Survey *survey, void *data, GError **error G_GNUC_UNUSED) {
    Sample *sample = data;
    sample->records[sample->n_records].n_fields = is_blank(survey) ? 0 : survey->fields->len;
    sample->records[sample->n_records++].n_filled = count_filled(survey);
    return true;
}

/* A title is a line with at most one field filled, above a line with all of them. */
static void summarize(Sample *sample) {
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < sample->n_records; i++) {
        uint32_t n_fields = sample->records[i].n_fields;
        uint32_t count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, GUINT_TO_POINTER(n_fields))) + 1;
        g_hash_table_insert(counts, GUINT_TO_POINTER(n_fields), GUINT_TO_POINTER(count));
        if (n_fields > 0 && count > sample->n_agreeing) {
            sample->n_columns = n_fields;
            sample->n_agreeing = count;
        }
    }
    uint32_t i = 0;
    while (i < sample->n_records && sample->records[i].n_fields == 0)
        sample->n_titles = ++i;
    while (i < MIN(sample->n_records, MAX_TITLE_RECORDS) && sample->records[i].n_filled <= 1 &&
           (sample->records[i].n_fields < sample->n_columns || sample->n_columns > 2))
        i++;
    if (i < sample->n_records && sample->records[i].n_filled == sample->n_columns)
        sample->n_titles = i;
}

static bool is_better(const Sample *a, const Sample *b) {
    if ((a->n_columns > 1) != (b->n_columns > 1))
        return a->n_columns > 1;
    return a->n_agreeing != b->n_agreeing ? a->n_agreeing > b->n_agreeing : a->n_columns > b->n_columns;
}

/* Faults are left for the reading of the whole file to report. */
static char choose_delimiter(Survey *survey, const SkepFileStatus *file) {
    char given[] = {survey->hints->delimiter, '\0'}, chosen = (char)(*given ? *given : ',');
    Sample best = {0};
    for (const char *delimiter = *given ? given : DELIMITERS; *delimiter; delimiter++) {
        for (Quoting quoting = QUOTES_DOUBLED; quoting <= QUOTES_NONE; quoting++) {
            Sample sample = {0};
            survey->rules = rules_of(*delimiter, quoting);
            bool ok = read_file(survey, file, SAMPLE_RECORDS, sample_record, &sample, NULL);
            summarize(&sample);
            if (is_better(&sample, &best) && (sample.n_columns > 1 || *delimiter == chosen)) {
                best = sample;
                chosen = *delimiter;
            }
            if (ok)
                break;
        }
    }
    survey->n_titles = survey->hints->header == SKEP_HEADER_ABSENT ? 0 : best.n_titles;
    return chosen;
}

/* Reading the rows */

static const char *text_of(const Survey *survey, SkepCsvField field) {
    char *text = skep_arena_alloc(survey->table->arena, length_of(field) + 1);
    if (field.has_pairs)
        skep_csv_undo_pairs(&survey->rules, field.start, field.stop, text);
    else
        memcpy(text, field.start, length_of(field));
    return g_strstrip(text);
}

static void keep_first_record(Survey *survey) {
    SkepArena *arena = survey->table->arena;
    survey->n_columns = survey->fields->len;
    survey->first = skep_arena_new0(arena, const char *, survey->n_columns);
    survey->first_path = survey->file->path;
    survey->rest = skep_arena_new0(arena, SkepGuess, survey->n_columns);
    survey->firsts = skep_arena_new0(arena, SkepGuess, survey->n_columns);
    for (uint32_t i = 0; i < survey->n_columns; i++)
        survey->first[i] = skep_infer_fold(arena, text_of(survey, field_at(survey, i)));
}

static void compare_first_record(Survey *survey) {
    SkepArena *arena = survey->table->arena;
    SkepArenaMark mark = skep_arena_mark(arena);
    for (uint32_t i = 0; i < survey->n_columns && !survey->other_path; i++)
        if (!g_str_equal(survey->first[i], skep_infer_fold(arena, text_of(survey, field_at(survey, i)))))
            survey->other_path = survey->file->path;
    skep_arena_release(arena, mark);
}

static bool check_record(const Survey *survey, GError **error) {
    if (!g_utf8_validate_len(survey->record, (size_t)(survey->record_end - survey->record), NULL))
        return fail_record(survey, "is not UTF-8 text; name the file's encoding with --encoding", error);
    if (!survey->first && *survey->record == '{')
        return fail_record(survey, "looks like JSON; declare its table by hand, STORED AS JSONFILE", error);
    if (survey->has_stray_quote)
        return fail_record(survey, "has a quote out of place", error);
    if (survey->fields->len > MAX_COLUMNS)
        return fail_record(survey, "has over " G_STRINGIFY(MAX_COLUMNS) " fields", error);
    if (!survey->first || survey->fields->len == survey->n_columns)
        return true;
    return fail_record(
        survey,
        skep_arena_printf(survey->table->arena,
                          "has %u fields where the first of %s has %u; mend it, or give --delimiter",
                          survey->fields->len, survey->first_path, survey->n_columns),
        error);
}

static bool survey_record(Survey *survey, void *data, GError **error) {
    bool *is_started = data;
    if (survey->n_records < survey->n_titles)
        return true;
    if (is_blank(survey)) {
        survey->has_blank_lines = true;
        return true;
    }
    if (!check_record(survey, error))
        return false;
    if (!survey->first)
        keep_first_record(survey);
    else if (!*is_started)
        compare_first_record(survey);
    if (!*is_started && survey->n_records > survey->n_titles)
        survey->other_path = survey->file->path; /* a header here would not be passed over */
    SkepGuess *guesses = *is_started ? survey->rest : survey->firsts;
    *is_started = true;
    survey->n_empty_rows += count_filled(survey) == 0;
    for (uint32_t i = 0; i < survey->n_columns; i++) {
        SkepCsvField field = field_at(survey, i);
        bool is_hive_null =
            length_of(field) == strlen(HIVE_NULL) && skep_starts_with(field.start, field.stop, HIVE_NULL, 2);
        survey->has_hive_nulls |= is_hive_null;
        if (length_of(field) > 0 && !is_hive_null)
            skep_guess_add(&guesses[i], field.start, length_of(field));
    }
    return true;
}

static bool survey_files(Survey *survey, SkepFileList files, GError **error) {
    for (uint32_t i = 0; i < files.n_files; i++)
        if (!read_file(survey, &files.files[i], UINT64_MAX, survey_record, &(bool){false}, error))
            return false;
    return true;
}

/* The first fault is the one to report. Spreadsheets always heed quotes, so their delimiters do too. */
static bool survey_with_any_quoting(Survey *survey, SkepFileList files, char delimiter, GError **error) {
    g_autoptr(GError) first_fault = NULL;
    const Survey fresh = {.table = survey->table,
                          .hints = survey->hints,
                          .fields = survey->fields,
                          .n_titles = survey->n_titles};
    for (Quoting quoting = QUOTES_DOUBLED;
         quoting <= (strchr(",;", delimiter) ? QUOTES_ESCAPED : QUOTES_NONE); quoting++) {
        *survey = fresh;
        survey->rules = rules_of(delimiter, quoting);
        if (survey_files(survey, files, first_fault ? NULL : &first_fault))
            return true;
    }
    g_propagate_error(error, g_steal_pointer(&first_fault));
    return false;
}

/* Deciding */

static bool decide_header(const Survey *survey) {
    if (survey->hints->header != SKEP_HEADER_UNKNOWN)
        return survey->hints->header == SKEP_HEADER_PRESENT;
    bool has_name = false, has_value = false;
    for (uint32_t i = 0; i < survey->n_columns; i++) {
        has_name |= survey->firsts[i].n_untyped && survey->rest[i].n_typed > survey->rest[i].n_untyped;
        has_value |= survey->firsts[i].n_typed > 0;
    }
    bool is_hives = *survey->rules.separator == '\001';
    bool has_header = has_name || !(has_value || is_hives);
    if (has_header && has_name == has_value)
        skep_inferred_note(survey->table, "The first line is taken for a header; --no-header makes it a row");
    else if (!has_header && !is_hives)
        skep_inferred_note(survey->table, "The first line is taken for a row; --header makes it the names");
    return has_header;
}

static bool is_unused(const SkepGuess *guess) {
    return guess->n_typed + guess->n_untyped == 0;
}

static void declare_columns(const Survey *survey, bool has_header) {
    SkepInferred *table = survey->table;
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    uint32_t n_columns = survey->n_columns;
    /* Some programs end every line with a delimiter. */
    n_columns -=
        n_columns > 2 && is_unused(&survey->firsts[n_columns - 1]) && is_unused(&survey->rest[n_columns - 1]);
    for (uint32_t i = 0; i < n_columns; i++) {
        SkepGuess *guess = &survey->rest[i];
        if (!has_header)
            skep_guess_merge(guess, &survey->firsts[i]);
        SkepField field = {skep_inferred_choose_name(table, taken, has_header ? survey->first[i] : "", i),
                           skep_guess_type(guess)};
        skep_arena_append(table->arena, table->fields, table->n_fields, field);
        if (*survey->rules.separator == ';' && field.type->kind == SKEP_TYPE_DOUBLE &&
            guess->n_scale_digits == 3)
            skep_inferred_note(
                table, "In the column '%s' a point is read as starting a fraction, not as marking thousands",
                field.name);
        if (guess->n_untyped > 0 && guess->n_typed + guess->n_figures >= guess->n_untyped - guess->n_figures)
            skep_inferred_note(table, "The column '%s' is a STRING because of values such as '%s'",
                               field.name, guess->example);
    }
}

static void set_serde_property(SkepInferred *table, const char *key, const char *value) {
    skep_properties_set(&table->serde_properties, key, skep_arena_strdup(table->arena, value), table->arena);
}

/* LazySimpleSerDe is the faster, and gives Hive the same types, but knows no quotes and keeps blank lines. */
static void declare_serde(const Survey *survey) {
    SkepInferred *table = survey->table;
    const SkepLineRules *rules = &survey->rules;
    if (survey->has_quotes || survey->has_blank_lines || rules->escape) {
        table->serde = &skep_csv_serde;
        set_serde_property(table, "separatorChar", rules->separator);
        set_serde_property(table, "escapeChar", (char[]){rules->escape, '\0'});
        set_serde_property(table, "quoteChar", (char[]){rules->quote, '\0'});
        set_serde_property(table, SKEP_CSV_TYPED_KEY, "true");
    } else {
        table->serde = &skep_lazy_simple_serde;
        set_serde_property(table, SKEP_DELIMITER_KEY, rules->separator);
    }
    set_serde_property(table, SKEP_NULL_TEXT_KEY, survey->has_hive_nulls ? HIVE_NULL : "");
    if (survey->hints->encoding)
        set_serde_property(table, SKEP_ENCODING_KEY, survey->hints->encoding);
}

bool skep_infer_from_text(SkepFileList files, const SkepInferHints *hints, SkepInferred *table,
                          GError **error) {
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(SkepCsvField));
    Survey survey = {.table = table, .hints = hints, .fields = fields};
    char delimiter = choose_delimiter(&survey, files.files);
    if (!survey_with_any_quoting(&survey, files, delimiter, error))
        return false;
    if (!survey.first)
        return true;
    bool has_header = decide_header(&survey);
    if (!has_header && survey.n_titles > 0) { /* so they were no titles */
        SkepInferHints plain = {delimiter, SKEP_HEADER_ABSENT, hints->encoding};
        return skep_infer_from_text(files, &plain, table, error);
    }
    if (has_header && survey.other_path)
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "%s does not start with the header of %s; if they have none, give --no-header",
                         survey.other_path, survey.first_path);
    declare_columns(&survey, has_header);
    declare_serde(&survey);
    if (has_header)
        skep_properties_set(&table->properties, "skip.header.line.count",
                            skep_arena_printf(table->arena, "%u", survey.n_titles + 1), table->arena);
    if (survey.n_titles > 0)
        skep_inferred_note(table, "Lines above the header are passed over: %u", survey.n_titles);
    if (survey.n_empty_rows > 0)
        skep_inferred_note(table, "Lines with no value in any field are rows too: %" G_GUINT64_FORMAT,
                           survey.n_empty_rows);
    return true;
}
