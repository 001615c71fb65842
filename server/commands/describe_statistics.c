/* DESCRIBE FORMATTED of one column. */
#include "common/value_text.h"
#include "server/commands/query_analyze.h"
#include "storage/metastore/records.h"
#include "storage/metastore/statistics.h"

/* A table's are those of its partitions together, if each has them. */
static void read_table(SkepTxn *txn, const SkepTable *table, uint32_t field, const bool *wanted,
                       SkepSummary *summaries) {
    SkepPartitionList list =
        table->n_partition_keys ? skep_read_partitions(txn, table, "") : (SkepPartitionList){0};
    for (uint32_t i = 0; i < list.n_partitions && (i == 0 || summaries[field].is_known); i++) {
        summaries[field].is_known = false;
        skep_read_summaries(txn, table, &list.partitions[i], wanted, summaries);
    }
    if (summaries[field].is_known)
        return;
    summaries[field] = (SkepSummary){0};
    skep_read_summaries(txn, table, NULL, wanted, summaries);
}

static void add_key_values(SkepTxn *txn, const SkepTable *table, uint32_t field, SkepSummary *summary) {
    const SkepType *type = table->fields[field].type;
    SkepPartitionList list = skep_read_partitions(txn, table, "");
    SkepValue *values = skep_arena_new0(txn->arena, SkepValue, list.n_partitions);
    for (uint32_t i = 0; i < list.n_partitions; i++) {
        const char *text = list.partitions[i].values[field - table->n_fields];
        values[i] = text ? skep_parse_value(text, strlen(text), type, NULL) : (SkepValue){.is_null = true};
    }
    skep_summary_add(summary, type, skep_vector_from_values(txn->arena, type, values, list.n_partitions),
                     txn->arena);
}

static const char *count_text(bool is_present, int64_t count, SkepArena *arena) {
    return is_present ? skep_arena_printf(arena, "%ld", count) : "";
}

SkepResult *skep_describe_column_statistics(SkepCatalog *catalog, const SkepTable *table,
                                            const SkepPartition *partition, uint32_t field, SkepArena *arena,
                                            GError **error) {
    uint32_t n_fields = table->n_fields + table->n_partition_keys;
    SkepSummary *summaries = skep_arena_new0(arena, SkepSummary, n_fields), *summary = &summaries[field];
    bool *wanted = skep_arena_new0(arena, bool, n_fields), is_key = field >= table->n_fields;
    wanted[field] = true;
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_READ, arena);
    if (partition)
        skep_read_summaries(&txn, table, partition, wanted, summaries);
    else if (is_key)
        add_key_values(&txn, table, field, summary);
    else
        read_table(&txn, table, field, wanted, summaries);
    if (!skep_txn_end(&txn, error))
        return NULL;

    const SkepType *type = table->fields[field].type;
    bool has_lengths = summary->is_known && type->phys == SKEP_PHYS_STRING && !is_key;
    bool has_truths = summary->is_known && type->kind == SKEP_TYPE_BOOLEAN;
    SkepValue average = {.real = skep_summary_average_length(summary)};
    const SkepProperty rows[] = {
        {"col_name", table->fields[field].name},
        {"data_type", type->name},
        {"min", summary->has_range ? skep_summary_bound_text(&summary->min, type, arena) : ""},
        {"max", summary->has_range ? skep_summary_bound_text(&summary->max, type, arena) : ""},
        {"num_nulls", count_text(summary->is_known, summary->n_nulls, arena)},
        {"distinct_count",
         count_text(summary->is_known && skep_type_has_sketch(type), skep_summary_distinct(summary), arena)},
        {"avg_col_len",
         has_lengths ? skep_format_value(arena, &average, skep_type(SKEP_TYPE_DOUBLE), NULL) : ""},
        {"max_col_len", count_text(has_lengths, summary->max_length, arena)},
        {"num_trues", count_text(has_truths, summary->n_trues, arena)},
        {"num_falses", count_text(has_truths, summary->n_falses, arena)},
        {"bit_vector", ""},
        {"comment", is_key ? "" : "from deserializer"},
    };
    SkepResult *result = skep_result_new_text("column_property", "value", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        skep_result_add_text(result, rows[i].key, rows[i].value);
    return result;
}
