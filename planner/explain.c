/* EXPLAIN: the stages and their edges, then the operators from the result down to the scans, under the names
 * that Hive gives them. */
#include "planner/explain.h"

#include "common/value_text.h"
#include "exec/cache/table_file.h"
#include "storage/metastore/catalog.h"

#include <inttypes.h>
#include <jansson.h>

/* An expression's text, and a list of partitions, are cut short after so much. */
#define MAX_LINE_BYTES 2000
#define MAX_LISTED_PARTITIONS 10
#define MAX_OUTLINED_OPERATORS 500
#define MAX_OUTLINED_DETAIL_BYTES 4096

typedef struct {
    const SkepQuery *query;
    const SkepNodeProfile *profile;
    GString *out;
    size_t line_start;
    const char **stages; /* by the id of an EXCHANGE or SHARED node: the name of the stage below it */
    bool *is_printed;    /* by the id of a SHARED node */
    const char **owners; /* by column: the alias of its table, if the name alone is ambiguous */
    uint32_t n_stages;
    SkepArena *arena;
} Printer;

// clang-format off
static const char *const operator_names[] = {
    [SKEP_PLAN_SCAN] = "TableScan",               [SKEP_PLAN_VALUES] = "Values Operator",
    [SKEP_PLAN_FILTER] = "Filter Operator",       [SKEP_PLAN_PROJECT] = "Select Operator",
    [SKEP_PLAN_EXPAND] = "Expand Operator",       [SKEP_PLAN_JOIN] = "Merge Join Operator",
    [SKEP_PLAN_AGGREGATE] = "Group By Operator",  [SKEP_PLAN_SORT] = "Sort Operator",
    [SKEP_PLAN_LIMIT] = "Limit",                  [SKEP_PLAN_UNION] = "Union",
    [SKEP_PLAN_SHARED] = "Shared Output Operator", [SKEP_PLAN_REFERENCE] = "Shared Input Operator",
    [SKEP_PLAN_EXCHANGE] = "Reduce Output Operator", [SKEP_PLAN_FILE_SINK] = "File Output Operator",
    [SKEP_PLAN_WINDOW] = "PTF Operator",          [SKEP_PLAN_GENERATE] = "UDTF Operator",
    [SKEP_PLAN_TRANSFORM] = "Transform Operator",
};
static const char *const join_operator_names[] = {
    [SKEP_JOIN_MAP] = "Map Join Operator", [SKEP_JOIN_BUCKET_MAP] = "Map Join Operator",
    [SKEP_JOIN_BUCKET_MERGE] = "Sorted Merge Bucket Map Join Operator",
};
static const char *const join_names[] = {
    [SKEP_JOIN_INNER] = "Inner",       [SKEP_JOIN_LEFT] = "Left Outer",       [SKEP_JOIN_RIGHT] = "Right Outer",
    [SKEP_JOIN_FULL] = "Full Outer",   [SKEP_JOIN_SEMI] = "Left Semi",        [SKEP_JOIN_ANTI] = "Anti",
    [SKEP_JOIN_RIGHT_SEMI] = "Right Semi", [SKEP_JOIN_RIGHT_ANTI] = "Right Anti", [SKEP_JOIN_MARK] = "Mark",
    [SKEP_JOIN_SINGLE] = "Single",
};
static const char *const edge_names[] = {
    [SKEP_EXCHANGE_GATHER] = "CUSTOM_SIMPLE_EDGE", [SKEP_EXCHANGE_BROADCAST] = "BROADCAST_EDGE",
    [SKEP_EXCHANGE_HASH] = "SIMPLE_EDGE",
};
static const char *const phase_names[] = {
    [SKEP_PHASE_COMPLETE] = "complete", [SKEP_PHASE_PARTIAL] = "hash", [SKEP_PHASE_FINAL] = "mergepartial",
};
static const char *const comparison_symbols[] = {
    [SKEP_COMPARE_EQ] = " = ", [SKEP_COMPARE_NE] = " <> ", [SKEP_COMPARE_LT] = " < ", [SKEP_COMPARE_LE] = " <= ",
    [SKEP_COMPARE_GT] = " > ", [SKEP_COMPARE_GE] = " >= ", [SKEP_COMPARE_NOT_DISTINCT] = " <=> ",
};
// clang-format on

static bool line_is_full(const Printer *printer) {
    return printer->out->len - printer->line_start > MAX_LINE_BYTES;
}

static void put(Printer *printer, const char *text) {
    if (!line_is_full(printer))
        g_string_append(printer->out, text);
}

/* A name or value of the user's, which must stay on its line. */
static void put_text(Printer *printer, const char *bytes, size_t length) {
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)MIN(length, MAX_LINE_BYTES));
    put(printer, g_strdelimit(text, "\n\r", ' '));
}

static void start_line(Printer *printer, uint32_t depth, const char *label) {
    g_string_append_printf(printer->out, "%*s", (int)(2 * depth), "");
    printer->line_start = printer->out->len;
    put(printer, label);
}

static void end_line(Printer *printer) {
    g_string_append(printer->out, line_is_full(printer) ? "...\n" : "\n");
}

static void put_column(Printer *printer, SkepColumnId column) {
    const char *owner = printer->owners[column], *name = printer->query->columns[column].name;
    if (owner) {
        put_text(printer, owner, strlen(owner));
        put(printer, ".");
    }
    name = name ? name : "_col";
    put_text(printer, name, strlen(name));
}

static void put_constant(Printer *printer, const SkepExpr *expr) {
    if (expr->value.is_null) {
        put(printer, "null");
        return;
    }
    const char *quote = skep_type_is_numeric(expr->type) || expr->type->kind == SKEP_TYPE_BOOLEAN ? "" : "'";
    put(printer, quote);
    if (expr->type->phys == SKEP_PHYS_STRING)
        put_text(printer, expr->value.bytes, expr->value.length);
    else
        put(printer, skep_format_value(printer->arena, &expr->value, expr->type, NULL));
    put(printer, quote);
}

static void put_expr(Printer *printer, const SkepExpr *expr);

static void put_list(Printer *printer, const char *open, size_t n, const SkepExpr *const *exprs,
                     const char *separator, const char *close) {
    put(printer, open);
    for (size_t i = 0; i < n && !line_is_full(printer); i++) {
        put(printer, i ? separator : "");
        put_expr(printer, exprs[i]);
    }
    put(printer, close);
}

static void put_case(Printer *printer, const SkepExpr *expr) {
    put(printer, "CASE");
    for (uint32_t i = 0; i + 1 < expr->n_args; i += 2)
        put_list(printer, " WHEN ", 2, &expr->args[i], " THEN ", "");
    put_list(printer, " ELSE ", 1, &expr->args[expr->n_args - 1], "", " END");
}

static void put_expr(Printer *printer, const SkepExpr *expr) {
    uint32_t n = expr->n_args;
    switch (expr->kind) {
    case SKEP_EXPR_COLUMN:
        put_column(printer, expr->column);
        break;
    case SKEP_EXPR_CONSTANT:
        put_constant(printer, expr);
        break;
    case SKEP_EXPR_CAST:
        put_list(printer, "CAST(", n, expr->args, "",
                 skep_arena_printf(printer->arena, " AS %s)", expr->type->name));
        break;
    case SKEP_EXPR_CALL:
        if (n == 2 && !expr->function->user && !g_ascii_isalpha(expr->function->name[0])) {
            put_list(printer, "(", n, expr->args,
                     skep_arena_printf(printer->arena, " %s ", expr->function->name), ")");
        } else {
            put(printer, expr->function->name);
            put_list(printer, "(", n, expr->args, ", ", ")");
        }
        break;
    case SKEP_EXPR_COMPARE:
        put_list(printer, "(", n, expr->args, comparison_symbols[expr->comparison], ")");
        break;
    case SKEP_EXPR_AND:
    case SKEP_EXPR_OR:
        put_list(printer, "(", n, expr->args, expr->kind == SKEP_EXPR_AND ? " and " : " or ", ")");
        break;
    case SKEP_EXPR_NOT:
        put_list(printer, "(not ", n, expr->args, "", ")");
        break;
    case SKEP_EXPR_IS_NULL:
        put_list(printer, "(", n, expr->args, "", " is null)");
        break;
    case SKEP_EXPR_IN:
        put_expr(printer, expr->args[0]);
        put_list(printer, " IN (", n - 1, expr->args + 1, ", ", ")");
        break;
    case SKEP_EXPR_CASE:
        put_case(printer, expr);
        break;
    case SKEP_EXPR_COALESCE:
        put_list(printer, "COALESCE(", n, expr->args, ", ", ")");
        break;
    }
}

static void print_list(Printer *printer, uint32_t depth, const char *label, size_t n,
                       const SkepExpr *const *exprs, const char *separator) {
    if (n == 0)
        return;
    start_line(printer, depth, label);
    put_list(printer, "", n, exprs, separator, "");
    end_line(printer);
}

G_GNUC_PRINTF(3, 4) static void print_line(Printer *printer, uint32_t depth, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    start_line(printer, depth, "");
    put_text(printer, text, strlen(text));
    end_line(printer);
}

static void print_join_filter(Printer *printer, uint32_t depth, const char *verb, uint32_t filter,
                              const SkepExpr *key) {
    print_list(printer, depth, skep_arena_printf(printer->arena, "%s join filter %u: ", verb, filter), 1,
               &key, "");
}

static void print_condition(Printer *printer, uint32_t depth, const SkepCondition *condition) {
    print_list(printer, depth, "predicate: ", condition->n_conjuncts, condition->conjuncts, " and ");
    for (uint32_t i = 0; i < condition->n_probes; i++)
        print_join_filter(printer, depth, "tests", condition->probes[i].filter, condition->probes[i].key);
}

/* A scan that merges or compacts files has no table. */
static const char *field_name(const SkepScan *scan, uint32_t output) {
    uint32_t field = scan->fields[output];
    return field >= SKEP_FIELD_BLOCK_OFFSET ? skep_virtual_field_name(field)
           : scan->table                    ? scan->table->fields[field].name
                                            : "_col";
}

static void print_scan(Printer *printer, uint32_t depth, const SkepPlan *node) {
    const SkepScan *scan = &node->scan;
    uint64_t n_files = 0, n_bytes = skep_scan_stored_bytes(scan);
    for (uint32_t p = 0; p < scan->n_partitions; p++)
        n_files += scan->partitions[p].n_files;
    print_line(printer, depth, "table: %s, alias: %s, files: %" PRIu64 ", bytes: %" PRIu64, scan->name,
               scan->alias   ? scan->alias
               : scan->table ? scan->table->name
                             : "none",
               n_files, n_bytes);
    if (scan->table && scan->table->n_partition_keys) {
        g_autoptr(GString) names = g_string_new(NULL);
        uint32_t n_read = 0;
        for (uint32_t p = 0; p < scan->n_partitions; p++) {
            const char *name = scan->partitions[p].name; /* an index may have cut a partition in pieces */
            if ((p == 0 || name != scan->partitions[p - 1].name) && n_read++ < MAX_LISTED_PARTITIONS)
                g_string_append_printf(names, "%s%s", p ? ", " : " (", name);
        }
        if (n_read)
            g_string_append(names, n_read > MAX_LISTED_PARTITIONS ? ", ...)" : ")");
        print_line(printer, depth, "partitions read: %u%s", n_read, names->str);
    }
    if (scan->stands_in)
        print_line(printer, depth, "rewritten to materialized view: %s", scan->name);
    if (scan->index_name)
        print_line(printer, depth, "index: %s", scan->index_name);
    if (node->n_outputs) {
        start_line(printer, depth, "columns: ");
        for (uint32_t i = 0; i < node->n_outputs; i++) {
            const char *name = field_name(scan, i);
            put(printer, i ? ", " : "");
            put_text(printer, name, strlen(name));
        }
        end_line(printer);
    }
    if (scan->convoy)
        print_line(printer, depth, "shared scan: %u", scan->convoy);
    print_condition(printer, depth, &scan->condition);
}

static void print_join(Printer *printer, uint32_t depth, const SkepJoin *join) {
    start_line(printer, depth, join_names[join->kind]);
    put(printer, join->null_aware ? " Join, null-aware" : " Join");
    for (uint32_t i = 0; i < join->n_keys; i++) {
        const SkepExpr *sides[] = {join->keys[i].left, join->keys[i].right};
        put_list(printer, i ? ", " : ", keys: ", 2, sides, join->keys[i].nulls_match ? " <=> " : " = ", "");
    }
    end_line(printer);
    if (join->n_buckets)
        print_line(printer, depth, "BucketMapJoin: true, buckets: %u", join->n_buckets);
    print_list(printer, depth, "residual predicate: ", join->n_conjuncts, join->conjuncts, " and ");
    for (uint32_t i = 0; i < join->n_filters; i++)
        print_join_filter(printer, depth, "makes", join->filters[i].filter,
                          join->keys[join->filters[i].key].right);
}

static void print_aggregate(Printer *printer, uint32_t depth, const SkepAggregate *aggregate) {
    start_line(printer, depth, "mode: ");
    put(printer, phase_names[aggregate->phase]);
    if (aggregate->n_keys)
        put_list(printer, ", keys: ", aggregate->n_keys, aggregate->keys, ", ", "");
    for (uint32_t i = 0; aggregate->phase != SKEP_PHASE_FINAL && i < aggregate->n_calls; i++) {
        const SkepAggregateCall *call = &aggregate->calls[i];
        put(printer, i ? ", " : ", aggregations: ");
        put(printer, call->function->name);
        put_list(printer, "(", call->arg != NULL, &call->arg, "", ")");
    }
    end_line(printer);
}

static void print_order(Printer *printer, uint32_t depth, const char *label, uint32_t n_keys,
                        const SkepSortKey *keys) {
    if (n_keys == 0)
        return;
    start_line(printer, depth, label);
    for (uint32_t i = 0; i < n_keys; i++) {
        put_list(printer, i ? ", " : "", 1, &keys[i].expr, "", keys[i].descending ? " desc" : "");
        if (keys[i].nulls_first != keys[i].descending)
            put(printer, keys[i].nulls_first ? " nulls first" : " nulls last");
    }
    end_line(printer);
}

static void put_bound(Printer *printer, SkepFrameBound bound, const char *unbounded) {
    put(printer, bound.is_unbounded ? unbounded
                 : bound.offset     ? skep_arena_printf(printer->arena, "%+" PRId64, bound.offset)
                                    : "current");
}

static void print_window(Printer *printer, uint32_t depth, const SkepWindow *window) {
    print_list(printer, depth, "partition by: ", window->n_partition_keys, window->partition_keys, ", ");
    print_order(printer, depth, "order by: ", window->n_order_keys, window->order_keys);
    for (const SkepWindowCall *call = window->calls; call < window->calls + window->n_calls; call++) {
        start_line(printer, depth, "window function: ");
        put(printer, call->function ? call->function->name : call->aggregate->name);
        put_list(printer, call->distinct ? "(distinct " : "(", call->n_args, call->args, ", ", ")");
        if (!call->function || call->function->takes_frame) {
            put(printer, call->frame.is_range ? " range from " : " rows from ");
            put_bound(printer, call->frame.start, "first");
            put(printer, " to ");
            put_bound(printer, call->frame.end, "last");
        }
        end_line(printer);
    }
}

static void print_details(Printer *printer, uint32_t depth, const SkepPlan *node) {
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
        print_scan(printer, depth, node);
        break;
    case SKEP_PLAN_FILTER:
        print_condition(printer, depth, &node->filter);
        break;
    case SKEP_PLAN_PROJECT:
        print_list(printer, depth, "expressions: ", node->n_outputs, node->project.exprs, ", ");
        break;
    case SKEP_PLAN_EXPAND:
        for (size_t i = 0; i < node->expand.n_projections; i++)
            print_list(printer, depth, "expressions: ", node->n_outputs,
                       &node->expand.exprs[i * node->n_outputs], ", ");
        break;
    case SKEP_PLAN_JOIN:
        print_join(printer, depth, &node->join);
        break;
    case SKEP_PLAN_AGGREGATE:
        print_aggregate(printer, depth, &node->aggregate);
        break;
    case SKEP_PLAN_SORT:
        print_order(printer, depth, "keys: ", node->sort.n_keys, node->sort.keys);
        if (node->sort.limit != SKEP_NO_LIMIT)
            print_line(printer, depth, "top n: %" PRIu64, node->sort.limit);
        break;
    case SKEP_PLAN_WINDOW:
        print_window(printer, depth, &node->window);
        break;
    case SKEP_PLAN_GENERATE:
        print_line(printer, depth, "function name: %s%s", node->generate.function->name,
                   node->generate.is_outer ? ", outer" : "");
        print_list(printer, depth, "arguments: ", node->generate.n_args, node->generate.args, ", ");
        break;
    case SKEP_PLAN_TRANSFORM:
        print_line(printer, depth, "command: %s", node->transform.command);
        break;
    case SKEP_PLAN_LIMIT:
        print_line(printer, depth, "Number of rows: %" PRIu64, node->limit.count);
        if (node->limit.offset)
            print_line(printer, depth, "Offset of rows: %" PRIu64, node->limit.offset);
        break;
    case SKEP_PLAN_EXCHANGE:
        print_list(printer, depth, "partition columns: ", node->exchange.n_keys, node->exchange.keys, ", ");
        break;
    case SKEP_PLAN_FILE_SINK:
        print_line(printer, depth, "table: %s%s", node->sink.name,
                   node->sink.events.kind == SKEP_EVENTS_DELETES ? ", Write Type: DELETE" : "");
        break;
    default:
        break;
    }
}

static bool is_border(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_EXCHANGE || node->kind == SKEP_PLAN_SHARED;
}

static const char *edge_name(const SkepPlan *border) {
    return border->kind == SKEP_PLAN_SHARED ? "SHARED_EDGE" : edge_names[border->exchange.kind];
}

static const char *operator_name(const SkepPlan *node) {
    const char *special = node->kind == SKEP_PLAN_JOIN ? join_operator_names[node->join.strategy] : NULL;
    return special ? special : operator_names[node->kind];
}

/* Such a one sees no rows of its own if it has run as one with its final. */
static bool is_partial_aggregate(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_AGGREGATE && node->aggregate.phase == SKEP_PHASE_PARTIAL;
}

static void print_heading(Printer *printer, uint32_t depth, const SkepPlan *node) {
    start_line(printer, depth, operator_name(node));
    g_string_append_printf(printer->out, " (rows=%.0f", node->estimated_rows);
    /* A border that is fused away sees no rows of its own. */
    if (printer->profile && !is_border(node)) {
        const SkepNodeProfile *profile = &printer->profile[node->id];
        if (profile->n_rows || !is_partial_aggregate(node))
            g_string_append_printf(printer->out, " actual rows=%" PRIu64, (uint64_t)profile->n_rows);
        g_string_append_printf(printer->out, " time=%.1fms", (double)profile->nanos / 1e6);
        if (profile->n_skipped_rows)
            g_string_append_printf(printer->out, " skipped rows=%" PRIu64, (uint64_t)profile->n_skipped_rows);
        if (profile->spilled_bytes)
            g_string_append_printf(printer->out, " spilled bytes=%" PRIu64, (uint64_t)profile->spilled_bytes);
    }
    g_string_append(printer->out, ")\n");
}

static void print_node(Printer *printer, uint32_t depth, const SkepPlan *node) {
    if (is_border(node)) {
        bool is_repeat = printer->is_printed[node->id];
        print_line(printer, depth++, "<-%s [%s]%s", printer->stages[node->id], edge_name(node),
                   is_repeat ? ", shown above" : "");
        if (is_repeat)
            return;
        printer->is_printed[node->id] = true;
    }
    print_heading(printer, depth, node);
    print_details(printer, depth + 2, node);
    for (uint32_t i = 0; i < node->n_children; i++)
        print_node(printer, depth + 1, node->children[i]);
}

static const char *name_stage(Printer *printer, const SkepPlan *top);

/* Names the stages that feed the one which `node` is in, and lists them. Returns whether it has a shuffle. */
static bool list_inputs(Printer *printer, const SkepPlan *node, GString *inputs) {
    bool is_reducer = false;
    for (uint32_t i = 0; i < node->n_children; i++) {
        const SkepPlan *child = node->children[i];
        if (!is_border(child)) {
            is_reducer |= list_inputs(printer, child, inputs);
            continue;
        }
        if (!printer->stages[child->id])
            printer->stages[child->id] = name_stage(printer, child);
        g_string_append_printf(inputs, "%s%s (%s)", inputs->len ? ", " : "", printer->stages[child->id],
                               edge_name(child));
        is_reducer |= child->kind == SKEP_PLAN_EXCHANGE && child->exchange.kind != SKEP_EXCHANGE_BROADCAST;
    }
    return is_reducer;
}

static bool is_fetch(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_SCAN ? node->scan.is_fetched
                                        : node->n_children == 1 && is_fetch(node->children[0]);
}

/* Also prints what the stage depends on. */
static const char *name_stage(Printer *printer, const SkepPlan *top) {
    g_autoptr(GString) inputs = g_string_new(NULL);
    bool is_reducer = list_inputs(printer, top, inputs);
    const char *name = is_fetch(top) ? "Fetch Operator"
                                     : skep_arena_printf(printer->arena, "%s %u",
                                                         is_reducer ? "Reducer" : "Map", ++printer->n_stages);
    print_line(printer, 1, "%s%s%s", name, inputs->len ? " <- " : "", inputs->str);
    return name;
}

static void collect_scans(const SkepPlan *node, bool *seen, GPtrArray *scans) {
    if (seen[node->id])
        return;
    seen[node->id] = true;
    if (node->kind == SKEP_PLAN_SCAN)
        g_ptr_array_add(scans, (void *)node);
    for (uint32_t i = 0; i < node->n_children; i++)
        collect_scans(node->children[i], seen, scans);
}

static GPtrArray *scans_of(const SkepQuery *query) {
    bool *seen = skep_arena_new0(query->arena, bool, query->n_nodes);
    GPtrArray *scans = g_ptr_array_new();
    collect_scans(query->root, seen, scans);
    return scans;
}

static void qualify_ambiguous_names(Printer *printer) {
    g_autoptr(GPtrArray) scans = scans_of(printer->query);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) ambiguous = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t round = 0; round < 2; round++)
        for (uint32_t s = 0; s < scans->len; s++) {
            const SkepPlan *node = scans->pdata[s];
            for (uint32_t i = 0; i < node->n_outputs; i++) {
                char *name = (char *)field_name(&node->scan, i);
                if (round == 0 && !g_hash_table_add(names, name))
                    g_hash_table_add(ambiguous, name);
                if (round == 1 && g_hash_table_contains(ambiguous, name))
                    printer->owners[node->outputs[i]] = node->scan.alias;
            }
        }
}

static Printer new_printer(GString *out, const SkepQuery *query, const SkepNodeProfile *profile,
                           SkepArena *arena) {
    Printer printer = {.query = query,
                       .profile = profile,
                       .out = out,
                       .stages = skep_arena_new0(arena, const char *, query->n_nodes),
                       .is_printed = skep_arena_new0(arena, bool, query->n_nodes),
                       .owners = skep_arena_new0(arena, const char *, query->n_columns),
                       .arena = arena};
    qualify_ambiguous_names(&printer);
    return printer;
}

void skep_explain(GString *out, const SkepQuery *query, const SkepNodeProfile *profile) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    Printer printer = new_printer(out, query, profile, arena);
    print_line(&printer, 0, "STAGE DEPENDENCIES:");
    const char *last = name_stage(&printer, query->root);
    print_line(&printer, 0, "%s", "");
    print_line(&printer, 0, "STAGE PLANS:");
    print_line(&printer, 1, "%s", last);
    print_node(&printer, 2, query->root);
}

void skep_explain_dependency(GString *out, const SkepQuery *query) {
    g_autoptr(GPtrArray) scans = scans_of(query);
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *tables = json_array(), *partitions = json_array();
    for (uint32_t s = 0; s < scans->len; s++) {
        const SkepScan *scan = &((const SkepPlan *)scans->pdata[s])->scan;
        const SkepTable *table = scan->table;
        g_autofree char *name = g_strconcat(table->database, "@", table->name, NULL);
        if (g_hash_table_add(listed, g_strdup(name)))
            json_array_append_new(tables, json_pack("{ssss}", "tablename", name, "tabletype",
                                                    skep_table_kind_name(table->kind)));
        for (uint32_t p = 0; table->n_partition_keys && p < scan->n_partitions; p++) {
            g_autofree char *partition = g_strconcat(name, "@", scan->partitions[p].name, NULL);
            if (g_hash_table_add(listed, g_strdup(partition)))
                json_array_append_new(partitions, json_pack("{ss}", "partitionName", partition));
        }
    }
    json_t *whole = json_pack("{soso}", "input_tables", tables, "input_partitions", partitions);
    char *text = json_dumps(whole, JSON_COMPACT);
    g_string_append_printf(out, "%s\n", text);
    free(text);
    json_decref(whole);
}

/* Outlines */

typedef struct {
    Printer printer; /* its text is each node's details in turn, terminated */
    bool with_details, is_cut;
    uint32_t n_nodes;
    const SkepPlan **nodes;
    size_t n_inputs;
} Outliner;

static void outline_node(Outliner *outliner, const SkepPlan *node) {
    Printer *printer = &outliner->printer;
    if (printer->is_printed[node->id])
        return;
    if (outliner->n_nodes == MAX_OUTLINED_OPERATORS) {
        outliner->is_cut = true;
        return;
    }
    printer->is_printed[node->id] = true;
    skep_arena_append(printer->arena, outliner->nodes, outliner->n_nodes, node);
    outliner->n_inputs += node->n_children;
    size_t start = printer->out->len;
    if (outliner->with_details)
        print_details(printer, 0, node);
    g_string_truncate(printer->out, start + strnlen(printer->out->str + start, MAX_OUTLINED_DETAIL_BYTES));
    g_string_append_c(printer->out, '\0');
    for (uint32_t i = 0; i < node->n_children; i++)
        outline_node(outliner, node->children[i]);
}

SkepOutline *skep_outline_new(const SkepQuery *query, bool with_details) {
    g_autoptr(GString) text = g_string_new(NULL);
    Outliner outliner = {.printer = new_printer(text, query, NULL, query->arena),
                         .with_details = with_details};
    outline_node(&outliner, query->root);

    size_t n_bytes = sizeof(SkepOutline) + outliner.n_nodes * sizeof(SkepOperatorOutline) +
                     outliner.n_inputs * sizeof(uint32_t) + text->len;
    SkepOutline *outline = g_malloc(n_bytes);
    *outline = (SkepOutline){.n_bytes = n_bytes, .is_cut = outliner.is_cut, .n_operators = outliner.n_nodes};
    uint32_t *inputs = (uint32_t *)&outline->operators[outliner.n_nodes];
    const char *details = memcpy(inputs + outliner.n_inputs, text->str, text->len);
    for (uint32_t n = 0; n < outliner.n_nodes; n++, details += strlen(details) + 1) {
        const SkepPlan *node = outliner.nodes[n];
        outline->operators[n] =
            (SkepOperatorOutline){.id = node->id,
                                  .name = operator_name(node),
                                  .edge = is_border(node) ? edge_name(node) : NULL,
                                  .details = details,
                                  .n_inputs = node->n_children,
                                  .inputs = inputs,
                                  .estimated_rows = node->estimated_rows,
                                  .may_be_fused = is_border(node) || is_partial_aggregate(node)};
        for (uint32_t i = 0; i < node->n_children; i++)
            *inputs++ = node->children[i]->id;
    }
    return outline;
}

void skep_outline_add_counts(SkepOutline *outline, const SkepNodeProfile *profile) {
    outline->has_counts = true;
    for (uint32_t i = 0; i < outline->n_operators; i++) {
        SkepOperatorOutline *node = &outline->operators[i];
        const SkepNodeProfile *counts = &profile[node->id];
        node->n_rows = counts->n_rows || !node->may_be_fused ? (int64_t)counts->n_rows : -1;
        node->nanos = counts->nanos;
        node->spilled_bytes = counts->spilled_bytes;
        node->n_skipped_rows = counts->n_skipped_rows;
    }
}
