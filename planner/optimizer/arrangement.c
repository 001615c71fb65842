/* Shared by the passes that use buckets and skewed values. */
#include "planner/optimizer/arrangement.h"

#include "storage/formats/java/java.h"
#include "storage/formats/serde.h"
#include "storage/table/buckets.h"
#include "storage/table/evolved.h"

bool skep_layout_keeps_values(const SkepLayout *layout) {
    if (skep_layout_stored_format(layout) == &skep_java_format)
        return false;
    return !layout->serde ||
           g_str_has_prefix(layout->serde->class_name, "org.apache.hadoop.hive.serde2.lazy");
}

const char *skep_partition_bucket_seal(SkepOptimizer *optimizer, const SkepScan *scan, uint32_t partition) {
    const SkepLayout *layout = scan->declared[partition];
    return scan->table->storage.n_buckets > 0 && skep_layout_keeps_values(layout)
               ? skep_bucket_seal(scan->table, layout, optimizer->arena)
               : NULL;
}

const SkepExpr *skep_scan_column(SkepOptimizer *optimizer, const SkepPlan *scan, const char *name) {
    uint32_t field = skep_table_field(scan->scan.table, name);
    for (uint32_t i = 0; field != UINT32_MAX && i < scan->n_outputs; i++)
        if (scan->scan.fields[i] == field)
            return skep_query_column(optimizer->query, scan->outputs[i]);
    return NULL;
}

uint32_t skep_common_buckets(uint32_t a, uint32_t b) {
    return b ? skep_common_buckets(b, a % b) : a;
}
