/* Which queries go to Spark. A path of the server's own disks would name another file on an executor, or
 * none, so a query that needs one stays here unless an administrator has said that the folder is shared. */
#include "exec/cache/table_file.h"
#include "exec/dispatch/spark_driver.h"
#include "exec/extension/user_function.h"
#include "exec/plan/json.h"
#include "storage/formats/java/java.h"

typedef struct {
    GPtrArray *shared_folders;
    const char *private_path;
} Search;

static void check_path(Search *search, const char *path) {
    if (!path || !skep_fs_is_local(path))
        return;
    for (uint32_t i = 0; i < search->shared_folders->len; i++)
        if (skep_fs_is_within(path, search->shared_folders->pdata[i]))
            return;
    search->private_path = path;
}

static void check_jars(Search *search, const SkepLayout *layout) {
    for (uint32_t i = 0; i < layout->n_properties; i++)
        check_path(search, skep_java_jar_path(&layout->properties[i]));
}

static void check_node(Search *search, const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_FILE_SINK)
        check_jars(search, node->sink.layout);
    for (uint32_t p = 0; node->kind == SKEP_PLAN_SCAN && p < node->scan.n_partitions; p++)
        check_jars(search, node->scan.partitions[p].layout);
    if (node->kind == SKEP_PLAN_FILE_SINK)
        check_path(search, node->sink.folder);
    for (uint32_t i = 0; node->kind == SKEP_PLAN_TRANSFORM && i < node->transform.n_resources; i++)
        check_path(search, node->transform.resources[i]);
    for (uint32_t p = 0; node->kind == SKEP_PLAN_SCAN && p < node->scan.n_partitions; p++)
        for (uint32_t f = 0; f < node->scan.partitions[p].n_files; f++)
            check_path(search, node->scan.partitions[p].files[f].path);
}

static GPtrArray *shared_folders(const SkepConf *conf) {
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) items = g_strsplit(skep_conf_text(conf, "skep.spark.shared.folders"), ",", -1);
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            g_ptr_array_add(folders, g_canonicalize_filename(*item, NULL));
    return folders;
}

static uint64_t bytes_to_read(const SkepScan *scan) {
    uint64_t n_bytes = skep_scan_stored_bytes(scan);
    for (uint32_t p = 0; p < scan->n_partitions; p++)
        n_bytes -= scan->partitions[p].spared_bytes;
    return n_bytes;
}

const char *skep_spark_objection(const SkepSpark *spark, const SkepQuery *query, const SkepConf *conf) {
    const char *master = skep_conf_text(spark->conf, "spark.master");
    if (!master || !*master)
        return "the server's settings have no spark.master";
    g_autoptr(GPtrArray) folders = shared_folders(spark->conf);
    Search search = {.shared_folders = folders};
    uint64_t input_bytes = 0;
    const SkepPlan **nodes = skep_query_nodes(query->arena, query);
    for (uint32_t id = 0; id < query->n_nodes; id++) {
        if (!nodes[id])
            continue;
        check_node(&search, nodes[id]);
        if (nodes[id]->kind == SKEP_PLAN_SCAN && !nodes[id]->scan.is_fetched)
            input_bytes += bytes_to_read(&nodes[id]->scan);
    }
    for (uint32_t f = 0; f < query->n_user_functions; f++) {
        const SkepUserCode *code = &query->user_functions[f]->call.code;
        for (uint32_t i = 0; i < code->n_resources; i++)
            check_path(&search, code->resources[i].location);
    }
    if (input_bytes < skep_conf_bytes(conf, "skep.spark.min.input.size"))
        return "it reads less than skep.spark.min.input.size";
    return search.private_path
               ? skep_arena_printf(query->arena, "it needs %s, which is not in skep.spark.shared.folders",
                                   search.private_path)
               : NULL;
}
