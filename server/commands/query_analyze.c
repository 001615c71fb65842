/* One query counts the rows of each partition, and then one for each column groups the table by it. So
 * distinct counts are exact, and only one column's values are held at a time. */
#include "server/commands/query_analyze.h"

#include "common/value_text.h"
#include "planner/parser/parser.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/listing.h"

#include <math.h>

struct SkepAnalysis {
    const SkepStatement *statement;
    const SkepTable *table;
    SkepArena *arena;
    const SkepEnvironment *environment;
    const char *quoted_table;
    const char **key_values; /* by partition key: the one that is asked for, or NULL for any */
    bool is_whole;           /* no key has one */
    bool *wants_column;
    SkepQuery *count_query;
    GHashTable *row_counts; /* by canonical partition name, while executing */
};

static const char *quote(SkepArena *arena, const char *name) {
    g_autoptr(GString) escaped = g_string_new(name);
    g_string_replace(escaped, "`", "``", 0);
    return skep_arena_printf(arena, "`%s`", escaped->str);
}

static const SkepField *key_field(const SkepTable *table, uint32_t key) {
    return &table->fields[table->n_fields + key];
}

static int64_t find_field(const SkepField *fields, uint32_t n_fields, const SkepName *name) {
    for (uint32_t i = 0; i < n_fields; i++)
        if (g_str_equal(fields[i].name, name->text))
            return i;
    return -1;
}

/* Binding */

static SkepAstExpr *ast_new(SkepArena *arena, SkepAstExprKind kind, SkepPos pos) {
    return skep_arena_copy(arena, &(SkepAstExpr){.kind = kind, .pos = pos}, sizeof(SkepAstExpr));
}

/* `where` AND key = value, or the default partition's key IS NULL. */
static const SkepAstExpr *and_key(SkepArena *arena, const SkepAstExpr *where,
                                  const struct SkepAstPartitionKey *key, const char *value) {
    SkepAstExpr *name = ast_new(arena, SKEP_AST_NAME, key->name.pos);
    SkepAstExpr *literal = ast_new(arena, SKEP_AST_LITERAL, key->name.pos);
    SkepAstExpr *test = ast_new(arena, SKEP_AST_COMPARE, key->name.pos);
    name->name = key->name;
    literal->type = skep_type(g_str_equal(value, SKEP_DEFAULT_PARTITION) ? SKEP_TYPE_VOID : SKEP_TYPE_STRING);
    literal->text = value;
    literal->length = (uint32_t)strlen(value);
    test->op = SKEP_AST_NOT_DISTINCT;
    skep_arena_append(arena, test->args.items, test->args.n, name);
    skep_arena_append(arena, test->args.items, test->args.n, literal);
    if (!where)
        return test;
    SkepAstExpr *both = ast_new(arena, SKEP_AST_AND, key->name.pos);
    skep_arena_append(arena, both->args.items, both->args.n, where);
    skep_arena_append(arena, both->args.items, both->args.n, test);
    return both;
}

static bool bind_partition(SkepAnalysis *analysis, SkepBindContext *context, const SkepAstExpr **where,
                           GError **error) {
    const SkepTable *table = analysis->table;
    const SkepAstPartition *partition = analysis->statement->partition;
    if (partition && !table->n_partition_keys)
        return skep_set_error(error, SKEP_ERROR_NOT_PARTITIONED, partition->pos,
                              "Table %s.%s is not a partitioned table", table->database, table->name);
    for (uint32_t i = 0; partition && i < partition->n_keys; i++) {
        const struct SkepAstPartitionKey *key = &partition->keys[i];
        int64_t k = find_field(key_field(table, 0), table->n_partition_keys, &key->name);
        if (k < 0)
            return skep_set_error(error, SKEP_ERROR_SEMANTIC, key->name.pos, "%s is not a partition column",
                                  key->name.text);
        if (!key->value)
            continue;
        analysis->key_values[k] = skep_bind_partition_value(context, key, key_field(table, k)->type, error);
        if (!analysis->key_values[k])
            return false;
        analysis->is_whole = false;
        *where = and_key(context->arena, *where, key, analysis->key_values[k]);
    }
    return true;
}

static bool bind_columns(SkepAnalysis *analysis, GError **error) {
    const SkepTable *table = analysis->table;
    SkepNames names = analysis->statement->column_names;
    for (uint32_t i = 0; i < table->n_fields; i++)
        analysis->wants_column[i] = analysis->statement->for_columns && names.n == 0;
    for (uint32_t i = 0; i < names.n; i++) {
        int64_t field = find_field(table->fields, table->n_fields, &names.items[i]);
        if (field < 0)
            return skep_set_error(error, SKEP_ERROR_NO_COLUMN, names.items[i].pos,
                                  "Table %s.%s has no column '%s' to analyze", table->database, table->name,
                                  names.items[i].text);
        analysis->wants_column[field] = true;
    }
    return true;
}

static SkepQuery *bind_text(SkepBindContext *context, const char *text, const SkepAstExpr *where,
                            GError **error) {
    const SkepAstQuery *parsed = skep_parse_query(context->arena, text, error);
    if (!parsed)
        return NULL;
    SkepAstQuery *query = skep_arena_copy(context->arena, parsed, sizeof *parsed);
    query->select.where = where;
    const SkepBoundQuery *bound = skep_bind_query(context, query, error);
    return bound ? bound->query : NULL;
}

static const char *count_text(const SkepAnalysis *analysis) {
    g_autoptr(GString) keys = g_string_new("");
    for (uint32_t k = 0; k < analysis->table->n_partition_keys; k++)
        g_string_append_printf(keys, ", %s", quote(analysis->arena, key_field(analysis->table, k)->name));
    return skep_arena_printf(analysis->arena, "SELECT count(*)%s FROM %s%s%s", keys->str,
                             analysis->quoted_table, keys->len ? " GROUP BY" : "",
                             keys->len ? keys->str + 1 : "");
}

SkepAnalysis *skep_analysis_bind(const SkepRunner *runner, const SkepStatement *statement, GError **error) {
    SkepBindContext *context = runner->context;
    SkepArena *arena = context->arena;
    const SkepTableName *name = &statement->table;
    const SkepTable *table = skep_catalog_table(
        context->catalog, name->database.text ? name->database.text : context->environment->database,
        name->name.text, arena, error);
    if (table && table->kind == SKEP_TABLE_VIEW)
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "ANALYZE is not supported for views");
    if (!table || table->kind == SKEP_TABLE_VIEW) {
        skep_error_locate(error, name->name.pos);
        return NULL;
    }
    SkepAnalysis *analysis = skep_arena_new0(arena, SkepAnalysis, 1);
    *analysis = (SkepAnalysis){.statement = statement,
                               .table = table,
                               .arena = arena,
                               .environment = context->environment,
                               .quoted_table = skep_arena_printf(
                                   arena, "%s.%s", quote(arena, table->database), quote(arena, table->name)),
                               .key_values = skep_arena_new0(arena, const char *, table->n_partition_keys),
                               .is_whole = true,
                               .wants_column = skep_arena_new0(arena, bool, table->n_fields)};
    const SkepAstExpr *where = NULL;
    if (!bind_partition(analysis, context, &where, error) || !bind_columns(analysis, error))
        return NULL;
    analysis->count_query = bind_text(context, count_text(analysis), where, error);
    return analysis->count_query ? analysis : NULL;
}

SkepQuery *skep_analysis_query(const SkepAnalysis *analysis) {
    return analysis->count_query;
}

/* Columns */

static bool visit_rows(const SkepRunner *runner, SkepQuery *query, SkepRowVisitor visit, void *data,
                       GError **error) {
    if (!query || !skep_runner_optimize(runner, query, error))
        return false;
    g_autoptr(SkepRunResult) result = skep_runner_run(runner, query, error);
    return result && skep_run_result_visit(result, visit, data, error);
}

/* What the query of a column gives. Its measure is its value, or for text its length. */
enum { N_NULLS, N_DISTINCT, LEAST_MEASURE, GREATEST_MEASURE, TOTAL_MEASURE, N_VALUES };

static const char *measure_of(const SkepType *type) {
    if (type->phys == SKEP_PHYS_STRING)
        return "length(v)";
    if (type->kind == SKEP_TYPE_DATE)
        return "datediff(v, DATE '1970-01-01')";
    return skep_type_is_numeric(type) || type->kind == SKEP_TYPE_BOOLEAN ? "v" : "NULL";
}

typedef struct {
    const SkepType *type;
    SkepColumnStatistics *statistics;
} Column;

static void read_column(const SkepValue *row, void *data) {
    const Column *column = data;
    SkepColumnStatistics *out = column->statistics;
    *out = (SkepColumnStatistics){.known = true,
                                  .n_nulls = (int64_t)row[N_NULLS].integer,
                                  .n_distinct = (int64_t)row[N_DISTINCT].integer};
    if (row[TOTAL_MEASURE].is_null)
        return;
    if (column->type->phys == SKEP_PHYS_STRING) {
        out->max_length = (int64_t)row[GREATEST_MEASURE].real;
        out->average_length = row[TOTAL_MEASURE].real / (double)row[N_VALUES].integer;
    } else if (column->type->kind == SKEP_TYPE_BOOLEAN) {
        out->n_trues = (int64_t)row[TOTAL_MEASURE].real;
        out->n_falses = (int64_t)row[N_VALUES].integer - out->n_trues;
    } else {
        out->min = row[LEAST_MEASURE].real;
        out->max = row[GREATEST_MEASURE].real;
        out->has_range = isfinite(out->min) && isfinite(out->max);
    }
}

static bool analyze_column(const SkepRunner *runner, const SkepAnalysis *analysis, const SkepField *field,
                           SkepColumnStatistics *out, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepBindContext context = {.arena = arena,
                               .catalog = runner->context->catalog,
                               .conf = runner->context->conf,
                               .environment = runner->context->environment};
    const char *name = quote(arena, field->name);
    const char *text = skep_arena_printf(
        arena,
        "SELECT coalesce(sum(if(v IS NULL, n, 0)), 0), count(v), min(m), max(m), sum(m * n), sum(if(v IS "
        "NULL, 0, n)) "
        "FROM (SELECT v, n, CAST(%s AS DOUBLE) m FROM (SELECT %s v, count(*) n FROM %s GROUP BY %s) g) t",
        measure_of(field->type), name, analysis->quoted_table, name);
    return visit_rows(runner, bind_text(&context, text, NULL, error), read_column,
                      &(Column){field->type, out}, error);
}

/* Partitions */

/* A key as skep_bind_partition_value() writes it, however the partition's folder spells it. */
static const char *canonical(const SkepAnalysis *analysis, uint32_t key, SkepValue value) {
    const SkepType *type = key_field(analysis->table, key)->type;
    if (value.is_null)
        return SKEP_DEFAULT_PARTITION;
    if (type->phys == SKEP_PHYS_STRING)
        return skep_arena_strndup(analysis->arena, value.bytes, value.length);
    return skep_format_value(analysis->arena, &value, type, analysis->environment);
}

static void read_count(const SkepValue *row, void *data) {
    SkepAnalysis *analysis = data;
    uint32_t n_keys = analysis->table->n_partition_keys;
    const char **values = skep_arena_new0(analysis->arena, const char *, n_keys);
    for (uint32_t k = 0; k < n_keys; k++)
        values[k] = canonical(analysis, k, row[1 + k]);
    int64_t n_rows = (int64_t)row[0].integer;
    g_hash_table_insert(analysis->row_counts,
                        skep_partition_name(analysis->table, n_keys, values, analysis->arena),
                        skep_arena_copy(analysis->arena, &n_rows, sizeof n_rows));
}

static const char **canonical_values(const SkepAnalysis *analysis, const SkepPartition *partition) {
    const char **values = skep_arena_new0(analysis->arena, const char *, analysis->table->n_partition_keys);
    for (uint32_t k = 0; k < analysis->table->n_partition_keys; k++) {
        const char *text = partition->values[k];
        values[k] = canonical(analysis, k,
                              text ? skep_parse_value(text, strlen(text), key_field(analysis->table, k)->type,
                                                      analysis->environment)
                                   : (SkepValue){.is_null = true});
    }
    return values;
}

static bool prune(void *data, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                  G_GNUC_UNUSED GError **error) {
    const SkepAnalysis *analysis = data;
    for (uint32_t p = 0; p < n_partitions; p++) {
        const char **values = canonical_values(analysis, &partitions[p]);
        for (uint32_t k = 0; k < analysis->table->n_partition_keys; k++)
            keep[p] &= !analysis->key_values[k] || g_str_equal(analysis->key_values[k], values[k]);
    }
    return true;
}

static SkepBasicStatistics measure_partition(const SkepAnalysis *analysis,
                                             const SkepListedPartition *listed) {
    const SkepTable *table = analysis->table;
    const int64_t *n_rows = g_hash_table_lookup(
        analysis->row_counts,
        skep_partition_name(table, table->n_partition_keys, canonical_values(analysis, listed->partition),
                            analysis->arena));
    SkepBasicStatistics basic = {.n_rows = n_rows ? *n_rows : 0, .n_files = listed->n_files};
    for (uint32_t f = 0; f < listed->n_files; f++)
        basic.n_bytes += (int64_t)listed->files[f].size;
    return basic;
}

/* NOSCAN counts no rows, so the last count stands. */
static bool keep_row_count(SkepCatalog *catalog, const SkepAnalysis *analysis, const SkepPartition *partition,
                           SkepBasicStatistics *basic, GError **error) {
    SkepProperties parameters = analysis->table->parameters;
    if (*partition->name &&
        !skep_catalog_partition_parameters(catalog, partition, analysis->arena, &parameters, error))
        return false;
    basic->n_rows = skep_properties_count(parameters, "numRows");
    return true;
}

static bool store(const SkepRunner *runner, const SkepAnalysis *analysis, const SkepListing *listing,
                  const SkepColumnStatistics *columns, GError **error) {
    SkepCatalog *catalog = runner->context->catalog;
    SkepBasicStatistics total = {0};
    for (uint32_t p = 0; p < listing->n_partitions; p++) {
        SkepBasicStatistics basic = measure_partition(analysis, &listing->partitions[p]);
        const SkepPartition *partition = listing->partitions[p].partition;
        if (analysis->statement->noscan && !keep_row_count(catalog, analysis, partition, &basic, error))
            return false;
        if (*partition->name &&
            !skep_catalog_store_statistics(catalog, analysis->table, partition->name, basic, NULL, error))
            return false;
        total.n_rows = basic.n_rows < 0 || total.n_rows < 0 ? -1 : total.n_rows + basic.n_rows;
        total.n_files += basic.n_files;
        total.n_bytes += basic.n_bytes;
    }
    SkepProperties old = analysis->table->parameters;
    if (!analysis->is_whole)
        total = (SkepBasicStatistics){skep_properties_count(old, "numRows"),
                                      skep_properties_count(old, "numFiles"),
                                      skep_properties_count(old, "totalSize")};
    return (!analysis->is_whole && !columns) ||
           skep_catalog_store_statistics(catalog, analysis->table, "", total, columns, error);
}

bool skep_analysis_execute(const SkepRunner *runner, SkepAnalysis *analysis, GError **error) {
    const SkepTable *table = analysis->table;
    SkepListing listing = {.table = table, .prune = prune, .prune_data = analysis};
    if (!skep_list_tables(runner->context->catalog, 1, &listing, analysis->arena, error))
        return false;
    if (!analysis->is_whole && listing.n_partitions == 0)
        return skep_set_error(error, SKEP_ERROR_NO_PARTITION, analysis->statement->partition->pos,
                              "Partition not found in %s.%s", table->database, table->name);
    g_autoptr(GHashTable) row_counts = g_hash_table_new(g_str_hash, g_str_equal);
    analysis->row_counts = row_counts;
    if (!analysis->statement->noscan &&
        !visit_rows(runner, analysis->count_query, read_count, analysis, error))
        return false;
    SkepColumnStatistics *columns = skep_arena_new0(analysis->arena, SkepColumnStatistics, table->n_fields);
    for (uint32_t i = 0; i < table->n_fields; i++)
        if (analysis->wants_column[i] && !skep_type_is_nested(table->fields[i].type) &&
            !analyze_column(runner, analysis, &table->fields[i], &columns[i], error))
            return false;
    return store(runner, analysis, &listing, analysis->statement->for_columns ? columns : NULL, error);
}
