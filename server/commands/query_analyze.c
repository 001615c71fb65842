/* One scan, grouped by the partition keys, counts the rows and summarizes the columns. */
#include "server/commands/query_analyze.h"

#include "common/value_text.h"
#include "planner/parser/parser.h"
#include "storage/metastore/partition_name.h"
#include "storage/metastore/records.h"
#include "storage/metastore/statistics.h"
#include "storage/table/listing.h"

enum { INVALID_PARTITION = 30007, PARTITION_COLUMN = 30012 };

/* What the query found in a partition. */
typedef struct {
    int64_t n_rows;
    const char **summaries; /* the bytes of each wanted column's */
} Findings;

struct SkepAnalysis {
    const SkepStatement *statement;
    const SkepTable *table;
    SkepArena *arena;
    const SkepEnvironment *environment;
    const char *quoted_table;
    const char **key_values; /* by partition key: the one that is asked for, or NULL for any */
    bool is_whole;           /* no key has one */
    bool is_one_partition;   /* every key has one */
    bool *wants_column;
    SkepQuery *query;
    GHashTable *findings; /* by canonical partition name, while executing */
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
    analysis->is_one_partition = !analysis->is_whole;
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        analysis->is_one_partition &= analysis->key_values[k] != NULL;
    return true;
}

static bool bind_columns(SkepAnalysis *analysis, GError **error) {
    const SkepTable *table = analysis->table;
    SkepNames names = analysis->statement->column_names;
    for (uint32_t i = 0; i < table->n_fields; i++)
        analysis->wants_column[i] =
            analysis->statement->for_columns && names.n == 0 && skep_type_has_summary(table->fields[i].type);
    for (uint32_t i = 0; i < names.n; i++) {
        int64_t field = find_field(table->fields, table->n_fields, &names.items[i]);
        if (find_field(key_field(table, 0), table->n_partition_keys, &names.items[i]) >= 0)
            return skep_set_error(error, PARTITION_COLUMN, names.items[i].pos,
                                  "Column statistics are not kept for the partition column '%s'",
                                  names.items[i].text);
        if (field < 0)
            return skep_set_error(error, SKEP_ERROR_NO_COLUMN, names.items[i].pos,
                                  "Table %s.%s has no column '%s' to analyze", table->database, table->name,
                                  names.items[i].text);
        analysis->wants_column[field] = skep_type_has_summary(table->fields[field].type);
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

static const char *query_text(const SkepAnalysis *analysis) {
    const SkepTable *table = analysis->table;
    g_autoptr(GString) keys = g_string_new("");
    g_autoptr(GString) summaries = g_string_new("");
    for (uint32_t k = 0; k < table->n_partition_keys; k++)
        g_string_append_printf(keys, ", %s", quote(analysis->arena, key_field(table, k)->name));
    for (uint32_t i = 0; i < table->n_fields; i++)
        if (analysis->wants_column[i])
            g_string_append_printf(summaries, ", compute_stats(%s)",
                                   quote(analysis->arena, table->fields[i].name));
    return skep_arena_printf(analysis->arena, "SELECT count(*)%s%s FROM %s%s%s", keys->str, summaries->str,
                             analysis->quoted_table, keys->len ? " GROUP BY" : "",
                             keys->len ? keys->str + 1 : "");
}

static bool list_partitions(SkepCatalog *catalog, SkepAnalysis *analysis, SkepListing *listing,
                            GError **error);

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
    if (!bind_partition(analysis, context, &where, error) || !bind_columns(analysis, error) ||
        (analysis->is_one_partition &&
         !list_partitions(context->catalog, analysis, &(SkepListing){0}, error)))
        return NULL;
    analysis->query = bind_text(context, query_text(analysis), where, error);
    return analysis->query ? analysis : NULL;
}

SkepQuery *skep_analysis_query(const SkepAnalysis *analysis) {
    return analysis->query;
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

static void read_findings(const SkepValue *row, void *data) {
    SkepAnalysis *analysis = data;
    uint32_t n_keys = analysis->table->n_partition_keys;
    const char **values = skep_arena_new0(analysis->arena, const char *, n_keys);
    for (uint32_t k = 0; k < n_keys; k++)
        values[k] = canonical(analysis, k, row[1 + k]);
    Findings *findings = skep_arena_new0(analysis->arena, Findings, 1);
    *findings = (Findings){(int64_t)row[0].integer,
                           skep_arena_new0(analysis->arena, const char *, analysis->table->n_fields)};
    const SkepValue *summary = row + 1 + n_keys;
    for (uint32_t i = 0; i < analysis->table->n_fields; i++) {
        if (analysis->wants_column[i])
            findings->summaries[i] = skep_arena_copy(analysis->arena, summary->bytes, summary->length);
        summary += analysis->wants_column[i];
    }
    g_hash_table_insert(analysis->findings,
                        skep_partition_name(analysis->table, n_keys, values, analysis->arena), findings);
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

static bool list_partitions(SkepCatalog *catalog, SkepAnalysis *analysis, SkepListing *listing,
                            GError **error) {
    const SkepTable *table = analysis->table;
    *listing = (SkepListing){.table = table, .prune = prune, .prune_data = analysis};
    if (!skep_list_tables(catalog, 1, listing, analysis->arena, error))
        return false;
    return !analysis->is_one_partition || listing->n_partitions > 0 ||
           skep_set_error(error,
                          analysis->statement->for_columns ? INVALID_PARTITION : SKEP_ERROR_NO_PARTITION,
                          analysis->statement->partition->pos, "Partition not found in %s.%s",
                          table->database, table->name);
}

/* Storing */

static void store_columns(SkepTxn *txn, const SkepAnalysis *analysis, const SkepPartition *partition,
                          const Findings *findings) {
    const SkepTable *table = analysis->table;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepSummary *summaries = skep_arena_new0(arena, SkepSummary, table->n_fields);
    for (uint32_t i = 0; i < table->n_fields; i++) {
        summaries[i].is_known = analysis->wants_column[i];
        if (findings && analysis->wants_column[i])
            skep_summary_read(&summaries[i], table->fields[i].type, findings->summaries[i]);
    }
    skep_store_summaries(txn, table, partition, summaries);
}

/* One that has been dropped meanwhile counts as empty. */
static SkepBasicStatistics store_partition(SkepTxn *txn, const SkepAnalysis *analysis,
                                           const SkepListedPartition *listed) {
    const SkepTable *table = analysis->table;
    const SkepPartition *partition =
        table->n_partition_keys ? skep_read_partition(txn, table, listed->partition->name) : NULL;
    if (table->n_partition_keys && !partition)
        return (SkepBasicStatistics){0};
    const Findings *findings = g_hash_table_lookup(
        analysis->findings,
        skep_partition_name(table, table->n_partition_keys, canonical_values(analysis, listed->partition),
                            analysis->arena));
    const SkepParameterTable *where = partition ? &skep_partition_parameters : &skep_table_parameters;
    int64_t id = partition ? partition->id : table->id;
    SkepBasicStatistics basic = {.n_rows = findings ? findings->n_rows : 0, .n_files = listed->n_files};
    if (analysis->statement->noscan) /* the last count stands */
        basic.n_rows = skep_properties_count(skep_read_parameters(txn, where, id), "numRows");
    for (uint32_t f = 0; f < listed->n_files; f++)
        basic.n_bytes += (int64_t)listed->files[f].size;
    skep_store_basic_statistics(txn, where, id, basic);
    if (analysis->statement->for_columns)
        store_columns(txn, analysis, partition, findings);
    return basic;
}

static bool store(SkepCatalog *catalog, const SkepAnalysis *analysis, const SkepListing *listing,
                  GError **error) {
    const SkepTable *table = analysis->table;
    SkepTxn txn =
        skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_CHANGE, analysis->arena);
    skep_reread_table(&txn, table);
    SkepBasicStatistics total = {0};
    for (uint32_t p = 0; p < listing->n_partitions && skep_txn_ok(&txn); p++) {
        SkepBasicStatistics basic = store_partition(&txn, analysis, &listing->partitions[p]);
        total.n_rows = basic.n_rows < 0 || total.n_rows < 0 ? -1 : total.n_rows + basic.n_rows;
        total.n_files += basic.n_files;
        total.n_bytes += basic.n_bytes;
    }
    if (table->n_partition_keys && analysis->is_whole)
        skep_store_basic_statistics(&txn, &skep_table_parameters, table->id, total);
    return skep_txn_end(&txn, error);
}

static bool scan(const SkepRunner *runner, SkepAnalysis *analysis, GError **error) {
    if (!skep_runner_optimize(runner, analysis->query, error))
        return false;
    g_autoptr(SkepRunResult) result = skep_runner_run(runner, analysis->query, error);
    return result && skep_run_result_visit(result, read_findings, analysis, error);
}

bool skep_analysis_execute(const SkepRunner *runner, SkepAnalysis *analysis, GError **error) {
    SkepCatalog *catalog = runner->context->catalog;
    SkepListing listing;
    g_autoptr(GHashTable) findings = g_hash_table_new(g_str_hash, g_str_equal);
    analysis->findings = findings;
    return list_partitions(catalog, analysis, &listing, error) &&
           (analysis->statement->noscan || scan(runner, analysis, error)) &&
           store(catalog, analysis, &listing, error);
}
