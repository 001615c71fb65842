/* A plan that has been through JSON text is the same plan. */
#include "exec/plan/json.h"
#include "tests/unit/unit.h"

#include <math.h>

static SkepQuery *round_trip(SkepArena *arena, const SkepQuery *query) {
    json_auto_t *json = skep_query_to_json(query);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    json_auto_t *parsed = json_loads(text, 0, NULL);
    CU_ASSERT_PTR_NOT_NULL_FATAL(parsed);
    return skep_query_from_json(arena, parsed);
}

static SkepPlan *values_of(SkepQuery *query, uint32_t n_cells, const SkepExpr **cells) {
    SkepPlan *node = skep_plan_new(query, SKEP_PLAN_VALUES, 0, NULL);
    node->values.n_rows = 1;
    node->values.cells = cells;
    for (uint32_t i = 0; i < n_cells; i++)
        skep_arena_append(query->arena, node->outputs, node->n_outputs,
                          skep_query_add_column(query, "c", cells[i]->type));
    return node;
}

static void constants_keep_every_bit(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    char every_byte[256];
    for (int i = 0; i < 256; i++)
        every_byte[i] = (char)i;
    const SkepType *real = skep_type(SKEP_TYPE_DOUBLE), *wide = skep_type_decimal(38, 4);
    const SkepExpr *cells[] = {
        skep_expr_constant(arena, skep_type(SKEP_TYPE_BINARY),
                           (SkepValue){.bytes = every_byte, .length = 256}),
        skep_expr_constant(arena, skep_type_chars(SKEP_TYPE_CHAR, 3), (SkepValue){.bytes = "", .length = 0}),
        skep_expr_constant(arena, real, (SkepValue){.real = NAN}),
        skep_expr_constant(arena, real, (SkepValue){.real = -0.0}),
        skep_expr_constant(arena, wide, (SkepValue){.integer = -((SkepInt128)7 << 100) - 1}),
        skep_expr_constant(arena, wide, (SkepValue){.integer = (SkepInt128)1 << 63}),
        skep_expr_constant(arena, skep_type(SKEP_TYPE_BIGINT), (SkepValue){.integer = INT64_MIN}),
        skep_expr_null(arena, skep_type_parse("map<string,struct<a:int,b:array<varchar(5)>>>", NULL))};
    SkepQuery *query = skep_query_new(arena);
    query->root = values_of(query, G_N_ELEMENTS(cells), cells);

    const SkepQuery *copy = round_trip(arena, query);
    for (uint32_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        CU_ASSERT_TRUE(skep_expr_equal(copy->root->values.cells[i], cells[i]));
        CU_ASSERT_PTR_EQUAL(skep_plan_output_type(copy, copy->root, i), cells[i]->type);
    }
}

/* Written as a tree, this expression would have 2^3000 nodes and be too deep for jansson. */
static void what_was_shared_stays_shared(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepExpr *expr = skep_expr_boolean(arena, true);
    for (int depth = 0; depth < 3000; depth++)
        expr = skep_expr_new(arena, SKEP_EXPR_OR, expr->type, 2, (const SkepExpr *[]){expr, expr});
    SkepQuery *query = skep_query_new(arena);
    SkepPlan *values = values_of(query, 1, &expr);
    SkepPlan *shared = skep_plan_new(query, SKEP_PLAN_SHARED, 1, &values);
    SkepPlan *references[] = {skep_plan_new(query, SKEP_PLAN_REFERENCE, 1, &shared),
                              skep_plan_new(query, SKEP_PLAN_REFERENCE, 1, &shared)};
    query->root = skep_plan_new(query, SKEP_PLAN_UNION, 2, references);

    const SkepPlan *root = round_trip(arena, query)->root;
    CU_ASSERT_PTR_EQUAL(root->children[0]->children[0], root->children[1]->children[0]);
    CU_ASSERT_EQUAL(root->children[0]->children[0]->id, shared->id);
    const SkepExpr *copy = root->children[0]->children[0]->children[0]->values.cells[0];
    CU_ASSERT_PTR_EQUAL(copy->args[0], copy->args[1]);
    CU_ASSERT_EQUAL(copy->hash, expr->hash);
}

static void scans_keep_their_files_and_keys(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepLayout layout = {.format = skep_format_by_name("textfile", NULL),
                         1,
                         &(SkepField){"a", skep_type(SKEP_TYPE_INT)},
                         1,
                         &(SkepProperty){"field.delim", "\xfe"}};
    SkepFileStatus file = {"/t/k=100%25/caf\xe9 \"x\"", 7, -5, UINT64_MAX, NULL, "/t/a.har/part-0", 11};
    SkepValue keys[] = {{.integer = 1}, {.bytes = "100%", .length = 4}};
    SkepScanPartition partitions[] = {
        {.name = "j=1/k=100%25", .layout = &layout, .keys = keys, .n_files = 1, .files = &file},
        {.name = "j=2/k=x", .layout = &layout, .keys = keys, .n_files = 0, .files = NULL}};
    SkepQuery *query = skep_query_new(arena);
    query->root = skep_plan_new(query, SKEP_PLAN_SCAN, 0, NULL);
    SkepColumnId key = skep_query_add_column(query, "k", skep_type(SKEP_TYPE_STRING));
    skep_plan_set_outputs(query, query->root, 1, &key);
    query->root->scan = (SkepScan){
        .name = "d.t", .n_fields = 1, .fields = (uint32_t[]){2}, .n_partitions = 2, .partitions = partitions};

    const SkepScanPartition *copy = round_trip(arena, query)->root->scan.partitions;
    CU_ASSERT_PTR_EQUAL(copy[0].layout, copy[1].layout);
    CU_ASSERT_PTR_EQUAL(copy->layout->format, layout.format);
    CU_ASSERT_STRING_EQUAL(skep_layout_property(copy->layout, "field.delim"), "\xfe");
    CU_ASSERT_STRING_EQUAL(copy->keys[1].bytes, "100%");
    CU_ASSERT_STRING_EQUAL(copy->files->path, file.path);
    CU_ASSERT_TRUE(g_str_equal(copy->files->part_path, file.part_path) && copy->files->part_offset == 11);
    CU_ASSERT_TRUE(copy->files->inode == UINT64_MAX && copy->files->change_nanos == -5 &&
                   !copy->files->trash_path);
}

SKEP_UNIT_MAIN(SKEP_TEST(constants_keep_every_bit), SKEP_TEST(what_was_shared_stays_shared),
               SKEP_TEST(scans_keep_their_files_and_keys))
