/* A lookup is a small plan of its own, which a worker runs while the query is being planned: a scan of the
 * index's table under the query's conjuncts, and a LIMIT. The table is sorted, so that scan skips all but a
 * few pages. Reaching the limit shows at little cost that the condition is not selective. */
#include "planner/optimizer/index_lookup.h"

#include "exec/cache/table_file.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/buckets.h"
#include "storage/table/settings.h"

/* Fetching an offset takes about a fiftieth of the time that scanning this much does. */
#define BYTES_PER_OFFSET 8192
#define FEW_OFFSETS 1024
#define MAX_OFFSETS (1 << 20)
#define STORED_OFFSET_BYTES 4
#define MAX_FILTERED_PARTITIONS 64

const uint32_t *skep_index_fields(const SkepIndex *index, const SkepTable *table, SkepArena *arena,
                                  GError **error) {
    uint32_t *fields = skep_arena_new0(arena, uint32_t, skep_index_n_keys(index));
    const SkepField *added = index->table->fields + skep_index_n_keys(index);
    if (!skep_index_n_keys(index) || added[0].type->kind != SKEP_TYPE_STRING ||
        !g_str_equal(added[1].type->name, index->is_bitmap ? "bigint" : "array<bigint>")) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "The columns of %s.%s have been altered: drop the index", index->table->database,
                       index->table->name);
        return NULL;
    }
    for (uint32_t k = 0; k < skep_index_n_keys(index); k++) {
        const SkepField *key = &index->table->fields[k];
        fields[k] = skep_table_field(table, key->name);
        if (fields[k] == UINT32_MAX || table->fields[fields[k]].type != key->type) {
            skep_set_error(error, SKEP_ERROR_NO_QUALIFIED_COLUMN, SKEP_NO_POS,
                           "%s.%s no longer has the column %s %s of index %s: drop the index",
                           table->database, table->name, key->name, key->type->name, index->name);
            return NULL;
        }
    }
    return fields;
}

SkepDigest skep_index_meaning(const SkepIndex *index, const uint32_t *fields) {
    SkepDigest meaning = {0};
    skep_digest_add(&meaning, fields, skep_index_n_keys(index) * sizeof *fields);
    return meaning;
}

typedef struct {
    SkepOptimizer *optimizer;
    SkepArena *arena;
    const SkepPlan *scan;
    const SkepIndexProbe *probe;
    SkepReading reading;
    GHashTable *listed;  /* the index's partitions, by name; NULL until they are listed */
    GHashTable *by_name; /* the hits of each file that it covers, by file_key() */
    SkepScan own;        /* the index's partitions that cover some */
    uint64_t covered_bytes, n_entries, n_offsets;
} Lookup;

/* Partitions may share a folder, and have been indexed at different times. */
static uint64_t file_key(uint64_t partition, uint64_t name) {
    return name + partition;
}

/* Which files it covers */

static bool keep_scanned(void *data, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                         GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < n_partitions; i++)
        keep[i] &= g_hash_table_contains(((Lookup *)data)->listed, partitions[i].name);
    return true;
}

static const SkepKeyFilter *first_key_filter(const Lookup *lookup) {
    const SkepScan *scan = &lookup->scan->scan;
    const SkepTable *table = lookup->probe->index->table;
    SkepKeyFilter *filters = skep_arena_new0(lookup->arena, SkepKeyFilter, table->n_partition_keys);
    if (!table->n_partition_keys || scan->n_partitions > MAX_FILTERED_PARTITIONS)
        return NULL;
    for (uint32_t p = 0; p < scan->n_partitions; p++) {
        const char **values = skep_partition_name_parse(table, scan->partitions[p].name, lookup->arena);
        if (!values || !values[0])
            return NULL;
        skep_arena_append(lookup->arena, filters->values, filters->n_values, values[0]);
    }
    return filters;
}

/* Gives the record of each of the scan's partitions. */
static const char **list_index(Lookup *lookup) {
    const SkepScan *scan = &lookup->scan->scan;
    SkepCatalog *catalog = skep_catalog_holding(lookup->optimizer->context->catalog, false);
    SkepNameList names = {scan->n_partitions,
                          skep_arena_new0(lookup->arena, const char *, scan->n_partitions)};
    for (uint32_t p = 0; p < scan->n_partitions; p++)
        g_hash_table_insert(lookup->listed, (char *)(names.names[p] = scan->partitions[p].name), NULL);
    SkepListing listing = {.table = lookup->probe->index->table,
                           .key_filters = first_key_filter(lookup),
                           .prune = keep_scanned,
                           .prune_data = lookup};
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, lookup->arena);
    const char **records = skep_read_build_records(&txn, listing.table, names);
    if (!skep_txn_end(&txn, NULL) || !skep_list_tables(catalog, 1, &listing, lookup->arena, NULL))
        return NULL;
    for (uint32_t p = 0; p < listing.n_partitions; p++)
        g_hash_table_insert(lookup->listed, (char *)listing.partitions[p].partition->name,
                            &listing.partitions[p]);
    return records;
}

static void cover_partition(Lookup *lookup, uint32_t number, const SkepBuildRecord *record,
                            SkepIndexHits **hits) {
    const SkepScan *scan = &lookup->scan->scan;
    const SkepScanPartition *partition = &scan->partitions[number];
    const SkepListedPartition *own = g_hash_table_lookup(lookup->listed, partition->name);
    SkepDigest meaning = skep_index_meaning(lookup->probe->index, lookup->probe->fields);
    if (!record || !own || !skep_digest_equal(&record->meaning, &meaning) ||
        !skep_record_owns(record, &lookup->reading, lookup->probe->index->table, 1, own))
        return;
    SkepDigest place = skep_place_digest(&lookup->reading, scan->table, partition->name,
                                         scan->declared[number], partition->acid);
    uint64_t n_bytes = 0;
    for (uint32_t f = 0; f < partition->n_files; f++) {
        const SkepSourceFile *source =
            skep_record_find(record, skep_source_identity(place, &partition->files[f]));
        if (!source)
            continue;
        uint64_t key = file_key(number, source->name);
        if (!(hits[f] = g_hash_table_lookup(lookup->by_name, &key)))
            g_hash_table_insert(lookup->by_name, skep_arena_copy(lookup->arena, &key, sizeof key),
                                hits[f] = skep_arena_new0(lookup->arena, SkepIndexHits, 1));
        n_bytes += partition->files[f].size;
    }
    if (!n_bytes)
        return;
    lookup->covered_bytes += n_bytes;
    lookup->n_entries += record->n_rows;
    SkepScanPartition read = {
        .name = "",
        .layout = skep_layout_with_settings(own->layout, lookup->reading.conf, true, lookup->arena),
        .keys = skep_arena_copy(lookup->arena, &(SkepValue){.integer = number}, sizeof(SkepValue)),
        .n_files = own->n_files,
        .files = own->files};
    skep_arena_append(lookup->arena, lookup->own.partitions, lookup->own.n_partitions, read);
}

/* The plan */

typedef struct {
    const Lookup *lookup;
    SkepQuery *query;
    SkepPlan *scan;
} LookupPlan;

static const SkepExpr *key_column(const SkepExpr *column, void *data) {
    const LookupPlan *plan = data;
    const SkepPlan *scan = plan->lookup->scan;
    uint32_t field = scan->scan.fields[skep_output_position(scan, column->column)], key = 0;
    while (plan->lookup->probe->fields[key] != field)
        key++;
    return skep_query_column(plan->query, plan->scan->outputs[key]);
}

/* It gives the keys, the number of the query's partition as if that were a partition key, a file's name, and
 * offsets. */
static SkepPlan *scan_index(const Lookup *lookup, SkepQuery *query) {
    const SkepTable *table = lookup->probe->index->table;
    SkepPlan *node = skep_plan_new(query, SKEP_PLAN_SCAN, 0, NULL);
    node->scan = lookup->own;
    node->scan.name = skep_arena_printf(query->arena, "%s.%s", table->database, table->name);
    node->scan.n_fields = table->n_fields;
    uint32_t n_keys = skep_index_n_keys(lookup->probe->index);
    node->n_outputs = n_keys + 3;
    node->outputs = skep_arena_new0(query->arena, SkepColumnId, node->n_outputs);
    node->scan.fields = skep_arena_new0(query->arena, uint32_t, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        uint32_t field = node->scan.fields[i] = i == n_keys ? table->n_fields : i - (i > n_keys);
        node->outputs[i] =
            i == n_keys ? skep_query_add_column(query, "partition", skep_type(SKEP_TYPE_BIGINT))
                        : skep_query_add_column(query, table->fields[field].name, table->fields[field].type);
    }
    SkepCondition *condition = &node->scan.condition;
    for (uint32_t i = 0; i < lookup->probe->conjuncts.n; i++)
        skep_arena_append(query->arena, condition->conjuncts, condition->n_conjuncts,
                          skep_expr_substitute(query->arena, lookup->probe->conjuncts.items[i], key_column,
                                               &(LookupPlan){lookup, query, node}));
    return node;
}

static SkepPlan *explode_last(SkepQuery *query, SkepPlan *rows) {
    const SkepType *bigint = skep_type(SKEP_TYPE_BIGINT);
    const SkepExpr *list = skep_query_column(query, rows->outputs[rows->n_outputs - 1]);
    SkepPlan *node = skep_plan_new(query, SKEP_PLAN_GENERATE, 1, &rows);
    node->generate =
        (SkepGenerate){.function = skep_table_function_find("explode"),
                       .result_type = skep_type_nested(SKEP_TYPE_STRUCT, 1, &bigint, (const char *[]){"col"}),
                       .n_args = 1,
                       .args = skep_arena_copy(query->arena, (const void *)&list, sizeof(void *))};
    node->outputs = skep_arena_new0(query->arena, SkepColumnId, rows->n_outputs + 1);
    for (; node->n_outputs < rows->n_outputs; node->n_outputs++)
        node->outputs[node->n_outputs] = rows->outputs[node->n_outputs];
    node->outputs[node->n_outputs++] = skep_query_add_column(query, "_offset", bigint);
    return node;
}

/* It gives a partition's number, a file's name and an offset in each row. */
static const SkepQuery *plan_lookup(const Lookup *lookup, uint64_t max_rows) {
    SkepQuery *query = skep_query_new(lookup->arena);
    SkepPlan *rows = scan_index(lookup, query);
    SkepColumnId partition = rows->outputs[rows->n_outputs - 3], name = rows->outputs[rows->n_outputs - 2];
    if (!lookup->probe->index->is_bitmap)
        rows = explode_last(query, rows);
    rows = skep_select(&(SkepOptimizer){.query = query, .arena = query->arena}, rows, 3,
                       (SkepColumnId[]){partition, name, rows->outputs[rows->n_outputs - 1]});
    query->root = skep_plan_new(query, SKEP_PLAN_LIMIT, 1, &rows);
    query->root->limit.count = max_rows;
    return query;
}

/* Its rows */

static void add_hit(const SkepValue *row, void *data) {
    Lookup *lookup = data;
    uint64_t key = file_key((uint64_t)row[0].integer,
                            skep_source_name(row[1].bytes, row[1].is_null ? 0 : row[1].length));
    SkepIndexHits *hits = g_hash_table_lookup(lookup->by_name, &key);
    lookup->n_offsets++;
    if (hits)
        skep_arena_append(lookup->arena, hits->offsets, hits->n_offsets, (uint64_t)row[2].integer);
}

static int compare_offsets(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static void sort_hits(void *name G_GNUC_UNUSED, void *value, void *data G_GNUC_UNUSED) {
    SkepIndexHits *hits = value;
    if (hits->n_offsets)
        qsort(hits->offsets, hits->n_offsets, sizeof *hits->offsets, compare_offsets);
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < hits->n_offsets; i++)
        if (i == 0 || hits->offsets[i] != hits->offsets[i - 1])
            hits->offsets[n_kept++] = hits->offsets[i];
    hits->n_offsets = n_kept;
}

static bool fetch_hits(Lookup *lookup) {
    const SkepOptimizerContext *context = lookup->optimizer->context;
    uint64_t max_offsets = CLAMP(lookup->covered_bytes / BYTES_PER_OFFSET, FEW_OFFSETS, MAX_OFFSETS);
    /* Lists are decoded whole, so the limit would come too late for those of a column of few values. */
    uint64_t usual_offsets =
        skep_scan_stored_bytes(&lookup->own) / STORED_OFFSET_BYTES / MAX(lookup->n_entries, 1);
    if (usual_offsets > max_offsets ||
        !context->fetch(plan_lookup(lookup, max_offsets + 1), add_hit, lookup, context->sample_data, NULL) ||
        lookup->n_offsets > max_offsets)
        return false;
    g_hash_table_foreach(lookup->by_name, sort_hits, NULL);
    return true;
}

SkepIndexHits ***skep_look_up(SkepOptimizer *optimizer, const SkepPlan *scan, const SkepIndexProbe *probe) {
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_int64_hash, g_int64_equal);
    SkepArena *arena = optimizer->arena;
    Lookup lookup = {.optimizer = optimizer,
                     .arena = arena,
                     .scan = scan,
                     .probe = probe,
                     .reading = {.conf = optimizer->context->conf,
                                 .environment = optimizer->context->environment,
                                 .arena = arena},
                     .listed = listed,
                     .by_name = by_name};
    const char **records = list_index(&lookup);
    SkepIndexHits ***hits = skep_arena_new0(arena, SkepIndexHits **, scan->scan.n_partitions);
    for (uint32_t p = 0; records && p < scan->scan.n_partitions; p++) {
        hits[p] = skep_arena_new0(arena, SkepIndexHits *, scan->scan.partitions[p].n_files);
        cover_partition(&lookup, p, skep_record_from_text(records[p], arena), hits[p]);
    }
    return lookup.covered_bytes && fetch_hits(&lookup) ? hits : NULL;
}
