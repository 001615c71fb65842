/* TABLESAMPLE by percent or size. Like Hive, it reads whole files until it has at least that much. */
#include "exec/cache/table_file.h"
#include "planner/optimizer/passes.h"

#include <math.h>

void skep_sample_files(SkepOptimizer *optimizer) {
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    for (uint32_t i = 0; i < scans.n; i++) {
        SkepScan *scan = &scans.items[i]->scan;
        if (scan->sampled_percent == 0 && scan->sampled_bytes == 0)
            continue;
        double wanted = fmax((double)scan->sampled_bytes,
                             (double)skep_scan_stored_bytes(scan) * scan->sampled_percent / 100);
        uint64_t taken = 0;
        for (SkepScanPartition *partition = scan->partitions;
             partition < scan->partitions + scan->n_partitions; partition++) {
            uint32_t n_files = 0;
            while (n_files < partition->n_files && (double)taken < wanted)
                taken += partition->files[n_files++].size;
            partition->n_files = n_files;
        }
    }
}
