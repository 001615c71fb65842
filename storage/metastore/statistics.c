/* Numbers go to the database as text, so that any may be NULL, and a range goes in the pair of columns that
 * Hive uses for the type. */
#include "storage/metastore/statistics.h"

#include "common/value_text.h"
#include "storage/metastore/records.h"

#include <math.h>

#define MAX_STORED_MAGNITUDE 1e48 /* Hive declares its doubles with 49 whole digits */

typedef struct {
    const char *table, *owner_column, *model;
    int64_t owner_id;
    const char *partition_name; /* NULL for a table */
} Home;

static Home home_of(const SkepTable *table, const SkepPartition *partition) {
    if (partition && *partition->name)
        return (Home){"PART_COL_STATS", "PART_ID", "MPartitionColumnStatistics", partition->id,
                      partition->name};
    return (Home){"TAB_COL_STATS", "TBL_ID", "MTableColumnStatistics", table->id, NULL};
}

typedef enum { RANGE_LONG, RANGE_DOUBLE, RANGE_DECIMAL, N_RANGES } RangeKind;

static RangeKind range_kind(const SkepType *type) {
    return type->kind == SKEP_TYPE_DECIMAL ? RANGE_DECIMAL
           : type->phys == SKEP_PHYS_F64   ? RANGE_DOUBLE
                                           : RANGE_LONG;
}

static const SkepType *stored_type(const SkepType *type) {
    RangeKind kind = range_kind(type);
    return kind == RANGE_DECIMAL ? type
                                 : skep_type(kind == RANGE_DOUBLE ? SKEP_TYPE_DOUBLE : SKEP_TYPE_BIGINT);
}

static const char *stored_bound(const SkepValue *bound, const SkepType *type, SkepArena *arena) {
    char *text = skep_format_value(arena, bound, stored_type(type), NULL);
    if (type->kind == SKEP_TYPE_DECIMAL && type->scale > 0) {
        char *last = text + strlen(text) - 1;
        while (*last == '0')
            last--;
        last[*last != '.'] = 0;
    }
    return text;
}

const char *skep_summary_bound_text(const SkepValue *bound, const SkepType *type, SkepArena *arena) {
    if (type->kind == SKEP_TYPE_TIMESTAMP)
        return skep_format_value(arena, &(SkepValue){.integer = bound->integer * SKEP_NANOS_PER_SECOND}, type,
                                 NULL);
    return type->kind == SKEP_TYPE_DATE ? skep_format_value(arena, bound, type, NULL)
                                        : stored_bound(bound, type, arena);
}

/* Reading */

enum { NAME, TYPE, N_NULLS, N_DISTINCT, AVERAGE_LENGTH, MAX_LENGTH, N_TRUES, N_FALSES, SKETCH, FIRST_BOUND };

static SkepValue parse_bound(const char *text, const SkepType *type) {
    return text ? skep_parse_value(text, strlen(text), type, NULL) : (SkepValue){.is_null = true};
}

static bool parse_sketch(const char *hex, SkepSketch *sketch) {
    uint8_t bytes[2 * SKEP_SKETCH_MAX_BYTES]; /* Hive's can be longer than ours */
    size_t n_bytes = 0;
    for (; hex && hex[0] && hex[1] && n_bytes < sizeof bytes; hex += 2)
        bytes[n_bytes++] = (uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]));
    return skep_sketch_read(sketch, bytes, n_bytes);
}

static void merge_row(SkepSummary *summary, const SkepType *type, const char *const *row) {
    const char *const *bounds = row + FIRST_BOUND + (size_t)2 * range_kind(type);
    SkepSummary stored = {.is_known = true,
                          .min = parse_bound(bounds[0], stored_type(type)),
                          .max = parse_bound(bounds[1], stored_type(type)),
                          .n_nulls = skep_cell_integer(row[N_NULLS]),
                          .n_trues = skep_cell_integer(row[N_TRUES]),
                          .n_falses = skep_cell_integer(row[N_FALSES]),
                          .max_length = skep_cell_integer(row[MAX_LENGTH]),
                          .stored_distinct = skep_cell_integer(row[N_DISTINCT]),
                          .stored_average_length =
                              row[AVERAGE_LENGTH] ? g_ascii_strtod(row[AVERAGE_LENGTH], NULL) : 0};
    stored.has_range = !stored.min.is_null && !stored.max.is_null;
    stored.lacks_sketch = !parse_sketch(row[SKETCH], &stored.sketch) && stored.stored_distinct > 0;
    skep_summary_merge(summary, type, &stored);
}

void skep_read_summaries(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                         const bool *wanted, SkepSummary *summaries) {
    Home home = home_of(table, partition);
    g_autofree char *sql = g_strdup_printf(
        "SELECT COLUMN_NAME, COLUMN_TYPE, NUM_NULLS, NUM_DISTINCTS, AVG_COL_LEN, MAX_COL_LEN, NUM_TRUES, "
        "NUM_FALSES, "
        "hex(BIT_VECTOR), LONG_LOW_VALUE, LONG_HIGH_VALUE, DOUBLE_LOW_VALUE, DOUBLE_HIGH_VALUE, "
        "BIG_DECIMAL_LOW_VALUE, BIG_DECIMAL_HIGH_VALUE FROM %s WHERE %s = %%ld%s",
        home.table, home.owner_column, txn->catalog->hive_version >= 40 ? " AND ENGINE = 'hive'" : "");
    SkepArenaMark mark = skep_arena_mark(txn->arena);
    SkepRows rows = skep_txn_run(txn, sql, home.owner_id);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < rows.n_rows; i++)
        g_hash_table_insert(by_name, (char *)skep_row(rows, i)[NAME], skep_row(rows, i));
    for (uint32_t i = 0; rows.n_rows > 0 && i < table->n_fields; i++) {
        const SkepField *field = &table->fields[i];
        const char **row = !wanted || wanted[i] ? g_hash_table_lookup(by_name, field->name) : NULL;
        if (row && skep_type_has_summary(field->type) &&
            g_ascii_strcasecmp(row[TYPE], field->type->name) == 0)
            merge_row(&summaries[i], field->type, row);
    }
    skep_arena_release(txn->arena, mark);
}

/* Storing */

static const char *count_text(bool is_present, int64_t count, SkepArena *arena) {
    return is_present ? skep_arena_printf(arena, "%ld", count) : NULL;
}

static const char *sketch_text(const SkepSketch *sketch, SkepArena *arena) {
    uint8_t bytes[SKEP_SKETCH_MAX_BYTES];
    size_t n_bytes = skep_sketch_write(sketch, bytes);
    char *hex = skep_arena_alloc(arena, 2 * n_bytes + 1);
    for (size_t i = 0; i < 2 * n_bytes; i++)
        hex[i] = "0123456789ABCDEF"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex;
}

static void insert_row(SkepTxn *txn, const SkepTable *table, const Home *home, int64_t id,
                       const SkepField *field, const SkepSummary *summary) {
    static const char *const range_names[N_RANGES] = {"LONG", "DOUBLE", "BIG_DECIMAL"};
    SkepArena *arena = txn->arena;
    const SkepType *type = field->type;
    bool has_engine = txn->catalog->hive_version >= 40, has_names = txn->catalog->hive_version < 41;
    bool names_partition = has_names && home->partition_name;
    bool has_lengths = type->phys == SKEP_PHYS_STRING, is_boolean = type->kind == SKEP_TYPE_BOOLEAN;
    bool has_range = summary->has_range &&
                     (type->phys != SKEP_PHYS_F64 || (fabs(summary->min.real) < MAX_STORED_MAGNITUDE &&
                                                      fabs(summary->max.real) < MAX_STORED_MAGNITUDE));
    const char *range = range_names[range_kind(type)];
    const char *sql = skep_arena_printf(
        arena,
        "INSERT INTO %s (CS_ID, %s, COLUMN_NAME, COLUMN_TYPE, LAST_ANALYZED, NUM_NULLS, NUM_DISTINCTS, "
        "AVG_COL_LEN, "
        "MAX_COL_LEN, NUM_TRUES, NUM_FALSES, %s_LOW_VALUE, %s_HIGH_VALUE, BIT_VECTOR%s%s%s) VALUES (%%ld, "
        "%%ld, %%s, %%s, "
        "%%ld, %%ld, %%s, %%s, %%s, %%s, %%s, %%s, %%s, unhex(%%s)%s%s%s)",
        home->table, home->owner_column, range, range, has_engine ? ", ENGINE" : "",
        has_names ? ", CAT_NAME, DB_NAME, TABLE_NAME" : "", names_partition ? ", PARTITION_NAME" : "",
        has_engine ? ", 'hive'" : "", has_names ? ", 'hive', %s, %s" : "", names_partition ? ", %s" : "");
    SkepValue average = {.is_null = !has_lengths, .real = skep_summary_average_length(summary)};
    skep_txn_run(
        txn, sql, id, home->owner_id, field->name, type->name, skep_now_seconds(), summary->n_nulls,
        count_text(skep_type_has_sketch(type), skep_summary_distinct(summary), arena),
        skep_format_value(arena, &average, skep_type(SKEP_TYPE_DOUBLE), NULL),
        count_text(has_lengths, summary->max_length, arena), count_text(is_boolean, summary->n_trues, arena),
        count_text(is_boolean, summary->n_falses, arena),
        has_range ? stored_bound(&summary->min, type, arena) : NULL,
        has_range ? stored_bound(&summary->max, type, arena) : NULL,
        skep_type_has_sketch(type) && !summary->lacks_sketch ? sketch_text(&summary->sketch, arena) : NULL,
        table->database, table->name, home->partition_name);
}

/* The ids are taken as one block. */
static void insert_rows(SkepTxn *txn, const SkepTable *table, const Home *home,
                        const SkepSummary *summaries) {
    uint32_t n_known = 0;
    for (uint32_t i = 0; i < table->n_fields; i++)
        n_known += summaries[i].is_known;
    if (n_known == 0)
        return;
    SkepArenaMark mark = skep_arena_mark(txn->arena);
    int64_t id = skep_next_id(txn, home->model, home->table, "CS_ID");
    skep_txn_run(txn, "UPDATE SEQUENCE_TABLE SET NEXT_VAL = NEXT_VAL + %u WHERE SEQUENCE_NAME = %s",
                 n_known - 1,
                 skep_arena_printf(txn->arena, "org.apache.hadoop.hive.metastore.model.%s", home->model));
    for (uint32_t i = 0; i < table->n_fields; i++)
        if (summaries[i].is_known)
            insert_row(txn, table, home, id++, &table->fields[i], &summaries[i]);
    skep_arena_release(txn->arena, mark);
}

/* By id: no index has the column's name, so each deletion by name would read the rows of all columns. */
static void delete_known(SkepTxn *txn, const SkepTable *table, const Home *home,
                         const SkepSummary *summaries) {
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < table->n_fields; i++)
        if (summaries[i].is_known)
            g_hash_table_add(known, (char *)table->fields[i].name);
    g_autofree char *find = g_strdup_printf("SELECT CS_ID, COLUMN_NAME FROM %s WHERE %s = %%ld ORDER BY 1",
                                            home->table, home->owner_column);
    g_autofree char *delete =
        g_strdup_printf("DELETE FROM %s WHERE CS_ID BETWEEN %%ld AND %%ld", home->table);
    SkepRows rows = skep_txn_run(txn, find, home->owner_id);
    for (uint32_t start = 0, end; start < rows.n_rows; start = MAX(end, start + 1)) {
        int64_t first = skep_cell_integer(skep_row(rows, start)[0]);
        for (end = start; end < rows.n_rows &&
                          skep_cell_integer(skep_row(rows, end)[0]) == first + (end - start) &&
                          g_hash_table_contains(known, skep_row(rows, end)[1]);)
            end++;
        if (end > start)
            skep_txn_run(txn, delete, first, first + (end - start) - 1);
    }
}

void skep_store_summaries(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                          const SkepSummary *summaries) {
    Home home = home_of(table, partition);
    delete_known(txn, table, &home, summaries);
    insert_rows(txn, table, &home, summaries);
}

void skep_store_written_statistics(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                                   uint32_t n_files, const SkepValue *files, bool keeps_rows) {
    if (!keeps_rows)
        skep_delete_column_statistics(txn, table, partition);
    for (uint32_t f = 0; f < n_files; f++)
        if (files[f].length == 0)
            return;
    if (n_files == 0)
        return;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepSummary *summaries = skep_arena_new0(arena, SkepSummary, table->n_fields);
    if (keeps_rows)
        skep_read_summaries(txn, table, partition, NULL, summaries);
    for (uint32_t f = 0; f < n_files; f++) {
        const char *at = files[f].bytes, *end = at + files[f].length;
        for (uint32_t i = 0; i < table->n_fields && at < end; i++) {
            bool is_partial = keeps_rows && !summaries[i].is_known;
            at = skep_summary_read(&summaries[i], table->fields[i].type, at);
            summaries[i].is_known &= !is_partial;
        }
    }
    Home home = home_of(table, partition);
    if (keeps_rows)
        skep_store_summaries(txn, table, partition, summaries);
    else
        insert_rows(txn, table, &home, summaries);
}

/* Stating */

/* A date may be given in days, and a timestamp in seconds. */
static SkepValue parse_stated_bound(const char *text, const SkepType *type) {
    SkepValue bound = parse_bound(text, stored_type(type));
    if (!bound.is_null || (type->kind != SKEP_TYPE_DATE && type->kind != SKEP_TYPE_TIMESTAMP))
        return bound;
    bound = parse_bound(text, type);
    if (type->kind == SKEP_TYPE_TIMESTAMP)
        bound.integer = skep_timestamp_seconds(bound.integer);
    return bound;
}

/* False if the type has no such statistic, or the value does not suit it. */
static bool state(SkepSummary *summary, const SkepType *type, const char *key, const char *text) {
    bool has_lengths = type->phys == SKEP_PHYS_STRING, is_boolean = type->kind == SKEP_TYPE_BOOLEAN;
    const struct {
        const char *key;
        bool applies;
        int64_t *count;
    } counts[] = {{"numNulls", true, &summary->n_nulls},
                  {"numDVs", skep_type_has_sketch(type), &summary->stored_distinct},
                  {"maxColLen", has_lengths, &summary->max_length},
                  {"numTrues", is_boolean, &summary->n_trues},
                  {"numFalses", is_boolean, &summary->n_falses}};
    if (g_str_equal(key, "numDVs")) {
        summary->sketch = (SkepSketch){0};
        summary->lacks_sketch = true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (g_str_equal(key, counts[i].key))
            return counts[i].applies &&
                   g_ascii_string_to_signed(text, 10, 0, INT64_MAX, counts[i].count, NULL);
    if (g_str_equal(key, "avgColLen"))
        return has_lengths && skep_parse_double(text, strlen(text), &summary->stored_average_length) &&
               summary->stored_average_length >= 0 && summary->stored_average_length < MAX_STORED_MAGNITUDE;
    SkepValue *bound = g_str_equal(key, "lowValue")    ? &summary->min
                       : g_str_equal(key, "highValue") ? &summary->max
                                                       : NULL;
    if (!bound || has_lengths || is_boolean)
        return false;
    *bound = parse_stated_bound(text, type);
    if (!summary->has_range)
        summary->min = summary->max = *bound;
    summary->has_range = true;
    return !bound->is_null;
}

void skep_store_stated_statistics(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                                  uint32_t field, SkepProperties stated) {
    const SkepField *column = &table->fields[field];
    if (field >= table->n_fields || !skep_type_has_summary(column->type)) {
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Column %s cannot have statistics", column->name);
        return;
    }
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepSummary *summaries = skep_arena_new0(arena, SkepSummary, table->n_fields);
    bool *wanted = skep_arena_new0(arena, bool, table->n_fields);
    wanted[field] = true;
    skep_read_summaries(txn, table, partition, wanted, summaries);
    summaries[field].is_known = true;
    for (uint32_t i = 0; i < stated.n_items; i++)
        if (!state(&summaries[field], column->type, stated.items[i].key, stated.items[i].value))
            skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "'%s'='%s' is not a statistic of the %s column %s",
                          stated.items[i].key, stated.items[i].value, column->type->name, column->name);
    if (skep_txn_ok(txn))
        skep_store_summaries(txn, table, partition, summaries);
}
