/* Narrows a scan to what an index says may pass its condition: only the files with hits, and of those only
 * the lines or the groups of rows. The condition stays, so an index need only never miss a row. */
#include "exec/cache/table_file.h"
#include "exec/plan/equalities.h"
#include "planner/optimizer/index_lookup.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"
#include "storage/formats/codecs/hadoop.h"
#include "storage/formats/text/text.h"
#include "storage/table/evolved.h"

/* Starting to read at another place in a text file takes as long as reading on for this much. */
#define SEEK_BYTES 16384
#define MAX_LISTED_OFFSETS 4096
/* Listing and opening this many partitions of an index takes as long as all the rest of a lookup. */
#define PARTITIONS_PER_LOOKUP 32

/* Choosing an index */

/* How well a conjunct narrows the scan of an index, which is sorted by its first key. */
typedef enum { USELESS, ON_LATER_KEY, RANGE_OF_FIRST_KEY, VALUES_OF_FIRST_KEY } Aptness;

static Aptness aptness_of(const SkepPlan *scan, const SkepIndexProbe *probe, const SkepExpr *expr) {
    if (expr->kind == SKEP_EXPR_OR || expr->kind == SKEP_EXPR_AND) {
        Aptness least = VALUES_OF_FIRST_KEY;
        for (uint32_t i = 0; i < expr->n_args && least != USELESS; i++) {
            Aptness own = aptness_of(scan, probe, expr->args[i]);
            least = MIN(least, own);
        }
        return least;
    }
    bool is_comparison = expr->kind == SKEP_EXPR_COMPARE && expr->comparison != SKEP_COMPARE_NE &&
                         expr->args[1]->kind == SKEP_EXPR_CONSTANT;
    if (!is_comparison && expr->kind != SKEP_EXPR_IN && expr->kind != SKEP_EXPR_IS_NULL)
        return USELESS;
    /* The two zeros of a double are one entry, and a cast could tell them apart. */
    const SkepExpr *column = expr->args[0];
    if (column->kind == SKEP_EXPR_CAST && column->args[0]->type->phys != SKEP_PHYS_F64)
        column = column->args[0];
    if (column->kind != SKEP_EXPR_COLUMN || expr->flags)
        return USELESS;
    uint32_t field = scan->scan.fields[skep_output_position(scan, column->column)];
    if (field == probe->fields[0] && skep_expr_unwiden(expr->args[0]) == column)
        return is_comparison && !skep_expr_is_equality(expr) ? RANGE_OF_FIRST_KEY : VALUES_OF_FIRST_KEY;
    for (uint32_t k = 0; k < skep_index_n_keys(probe->index); k++)
        if (field == probe->fields[k])
            return ON_LATER_KEY;
    return USELESS;
}

static bool is_text(const SkepLayout *layout) {
    return skep_layout_stored_format(layout) == &skep_text_format;
}

static Aptness make_probe(SkepOptimizer *optimizer, const SkepPlan *scan, SkepIndexProbe *probe) {
    const SkepIndex *index = probe->index;
    const SkepCondition *condition = &scan->scan.condition;
    probe->fields = skep_index_fields(index, scan->scan.table, optimizer->arena, NULL);
    if (!probe->fields || !skep_table_keeps_values(index->table, skep_index_n_keys(index),
                                                   optimizer->context->conf, optimizer->arena))
        return USELESS;
    Aptness best = USELESS;
    for (uint32_t i = 0; i < condition->n_conjuncts; i++) {
        Aptness aptness = aptness_of(scan, probe, condition->conjuncts[i]);
        if (aptness != USELESS)
            skep_exprs_add(optimizer, &probe->conjuncts, condition->conjuncts[i]);
        best = MAX(best, aptness);
    }
    /* Reading a whole column of the index is no quicker than reading it from a columnar table. */
    return best == ON_LATER_KEY && scan->scan.partitions[0].layout->format->statistics ? USELESS : best;
}

/* Narrowing the scan */

/* Leaves a partition of one file as it is, if it is quicker to read all of that. */
static void set_ranges(SkepArena *arena, SkepScanPartition *piece, const SkepIndexHits *hits) {
    const SkepLayout *layout = piece->layout;
    g_autoptr(GString) text = g_string_new(NULL);
    const uint64_t *offsets = hits->offsets;
    uint64_t cost_bytes = 0;
    for (uint32_t first = 0, last = 0; first < hits->n_offsets; first = ++last) {
        while (last + 1 < hits->n_offsets && offsets[last + 1] - offsets[last] < SEEK_BYTES)
            last++;
        g_string_append_printf(text, "%s%lu-%lu", first ? "," : "", offsets[first], offsets[last]);
        cost_bytes += offsets[last] - offsets[first] + (first ? SEEK_BYTES : 0);
    }
    if (cost_bytes > piece->files->size / 2)
        return;
    SkepProperties properties = {layout->n_properties, layout->properties};
    skep_properties_set(&properties, SKEP_TEXT_RANGES_KEY, skep_arena_strdup(arena, text->str), arena);
    SkepLayout *copy = skep_arena_copy(arena, layout, sizeof *layout);
    copy->n_properties = properties.n_items;
    copy->properties = properties.items;
    piece->layout = copy;
    piece->spared_bytes = piece->files->size - cost_bytes;
}

typedef struct {
    SkepOptimizer *optimizer;
    uint32_t n_partitions;
    SkepScanPartition *partitions; /* a file with ranges has a layout, and so a partition, of its own */
    SkepExprList offsets;          /* after a place for their column */
    bool has_groups, has_unknown;  /* a file whose hits are groups of rows; one that the index lacks */
} Narrowing;

static void add_file(Narrowing *narrowing, SkepScanPartition piece) {
    SkepScanPartition *last =
        narrowing->n_partitions ? &narrowing->partitions[narrowing->n_partitions - 1] : NULL;
    if (last && last->name == piece.name && last->layout == piece.layout &&
        last->files + last->n_files == piece.files)
        last->n_files++;
    else
        skep_arena_append(narrowing->optimizer->arena, narrowing->partitions, narrowing->n_partitions, piece);
}

static void narrow_file(Narrowing *narrowing, const SkepScanPartition *partition, const SkepFileStatus *file,
                        const SkepIndexHits *hits) {
    SkepOptimizer *optimizer = narrowing->optimizer;
    if (hits && !hits->n_offsets)
        return;
    const SkepLayout *layout = partition->layout;
    SkepScanPartition piece = *partition;
    piece.n_files = 1;
    piece.files = file;
    if (hits && is_text(layout) && !skep_codec_by_path(file->path))
        set_ranges(optimizer->arena, &piece, hits);
    add_file(narrowing, piece);
    narrowing->has_unknown |= !hits;
    narrowing->has_groups |= !is_text(layout);
    for (uint32_t i = 0; hits && i < hits->n_offsets && narrowing->offsets.n <= MAX_LISTED_OFFSETS; i++)
        skep_exprs_add(optimizer, &narrowing->offsets,
                       skep_expr_constant(optimizer->arena, skep_type(SKEP_TYPE_BIGINT),
                                          (SkepValue){.integer = (int64_t)hits->offsets[i]}));
}

/* Columns are decoded lazily, so a first conjunct on the offset spares all groups of rows but those. */
static SkepPlan *test_offsets(SkepOptimizer *optimizer, SkepPlan *node, SkepExprList offsets) {
    SkepArena *arena = optimizer->arena;
    const SkepPlan before = *node;
    SkepColumnId column =
        skep_query_add_column(optimizer->query, "block__offset__inside__file", skep_type(SKEP_TYPE_BIGINT));
    node->outputs = skep_arena_new0(arena, SkepColumnId, ++node->n_outputs);
    node->scan.fields = skep_arena_new0(arena, uint32_t, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        node->outputs[i] = i < before.n_outputs ? before.outputs[i] : column;
        node->scan.fields[i] = i < before.n_outputs ? before.scan.fields[i] : SKEP_FIELD_BLOCK_OFFSET;
    }
    offsets.items[0] = skep_query_column(optimizer->query, column);
    SkepExprList conjuncts = {0};
    skep_exprs_add(
        optimizer, &conjuncts,
        skep_expr_new(arena, SKEP_EXPR_IN, skep_type(SKEP_TYPE_BOOLEAN), offsets.n, offsets.items));
    for (uint32_t i = 0; i < before.scan.condition.n_conjuncts; i++)
        skep_exprs_add(optimizer, &conjuncts, before.scan.condition.conjuncts[i]);
    node->scan.condition.n_conjuncts = conjuncts.n;
    node->scan.condition.conjuncts = conjuncts.items;
    return skep_select(optimizer, node, before.n_outputs, before.outputs);
}

static SkepPlan *narrow(SkepOptimizer *optimizer, SkepPlan *node, SkepIndexHits ***hits) {
    SkepScan *scan = &node->scan;
    Narrowing narrowing = {.optimizer = optimizer};
    skep_exprs_add(optimizer, &narrowing.offsets, NULL);
    for (uint32_t p = 0; p < scan->n_partitions; p++)
        for (uint32_t f = 0; f < scan->partitions[p].n_files; f++)
            narrow_file(&narrowing, &scan->partitions[p], &scan->partitions[p].files[f], hits[p][f]);
    scan->n_partitions = narrowing.n_partitions;
    scan->partitions = narrowing.partitions;
    scan->declared = NULL;
    return narrowing.has_groups && !narrowing.has_unknown && narrowing.offsets.n <= MAX_LISTED_OFFSETS
               ? test_offsets(optimizer, node, narrowing.offsets)
               : node;
}

/* The pass */

static bool is_worth_asking(const SkepOptimizer *optimizer, const SkepScan *scan) {
    const SkepConf *conf = optimizer->context->conf;
    return scan->table->has_indexes && scan->condition.n_conjuncts && !scan->n_buckets &&
           skep_conf_bool(conf, "hive.optimize.index.filter") &&
           skep_scan_stored_bytes(scan) / (1 + scan->n_partitions / PARTITIONS_PER_LOOKUP) >
               skep_conf_bytes(conf, "hive.optimize.index.filter.compact.minsize");
}

static SkepPlan *use_index(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    SkepIndexList list;
    if (node->kind != SKEP_PLAN_SCAN || !is_worth_asking(optimizer, &node->scan) ||
        !skep_catalog_indexes(optimizer->context->catalog, node->scan.table, optimizer->arena, &list, NULL))
        return node;
    SkepIndexProbe *probes = skep_arena_new0(optimizer->arena, SkepIndexProbe, list.n_indexes);
    Aptness *aptness = skep_arena_new0(optimizer->arena, Aptness, list.n_indexes);
    for (uint32_t i = 0; i < list.n_indexes; i++) {
        probes[i].index = &list.indexes[i];
        aptness[i] = make_probe(optimizer, node, &probes[i]);
    }
    for (Aptness wanted = VALUES_OF_FIRST_KEY; wanted != USELESS; wanted--) {
        for (uint32_t i = 0; i < list.n_indexes; i++) {
            SkepIndexHits ***hits = aptness[i] == wanted ? skep_look_up(optimizer, node, &probes[i]) : NULL;
            if (!hits)
                continue;
            node->scan.index_name = list.indexes[i].name;
            return narrow(optimizer, node, hits);
        }
    }
    return node;
}

void skep_use_indexes(SkepOptimizer *optimizer) {
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    bool has_indexes = false;
    for (uint32_t i = 0; i < scans.n; i++)
        has_indexes |= scans.items[i]->scan.table->has_indexes;
    if (has_indexes && optimizer->context->fetch)
        skep_rewrite_nodes(optimizer, use_index, NULL);
}
