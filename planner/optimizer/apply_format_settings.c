/* Gives each scan the settings of the session that change how its format is read. */
#include "planner/binder/binder.h"
#include "planner/optimizer/passes.h"
#include "storage/table/settings.h"

void skep_apply_format_settings(SkepOptimizer *optimizer) {
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    SkepCodeHost *host = optimizer->context->binding ? optimizer->context->binding->host : NULL;
    const SkepLayout *stored = NULL, *applied = NULL;
    for (uint32_t i = 0; i < scans.n; i++) {
        SkepScan *scan = &scans.items[i]->scan;
        scan->declared = skep_arena_new0(optimizer->arena, const SkepLayout *, scan->n_partitions);
        for (SkepScanPartition *partition = scan->partitions;
             partition < scan->partitions + scan->n_partitions; partition++) {
            if (partition->layout != stored) {
                stored = partition->layout;
                applied = skep_layout_with_settings(stored, optimizer->context->conf, true, optimizer->arena);
                applied = host ? host->equip(host, applied) : applied;
            }
            scan->declared[partition - scan->partitions] = stored;
            partition->layout = applied;
        }
    }
}
