/* Each structure is described once, by a function that moves its fields in order: to JSON or from it, as the
 * Codec says. So the writer and the reader cannot disagree.
 *
 * The document has one flat array for each of types, layouts, functions, expressions and nodes, and one for
 * the query itself. An item refers to others by number and comes after them, so the JSON is two deep however
 * deep the plan is. Files, of which there may be very many, are packed into one string. */
#include "exec/plan/json.h"
#include "exec/extension/user_function.h"
#include "storage/formats/serde.h"
#include "storage/table/acid.h"

/* No reserved character is let through, because GLib would then let NUL through too. */
static json_t *json_bytes(const char *bytes, size_t length) {
    g_autofree char *escaped = g_uri_escape_bytes((const uint8_t *)(length ? bytes : ""), length, NULL);
    return json_string_nocheck(escaped);
}

static const char *get_bytes(SkepArena *arena, const json_t *json, size_t *length) {
    g_autoptr(GBytes) bytes = g_uri_unescape_bytes(json_string_value(json), -1, NULL, NULL);
    const char *data = g_bytes_get_data(bytes, length);
    return skep_arena_strndup(arena, *length ? data : "", *length);
}

json_t *skep_json_text(const char *text) {
    return text ? json_bytes(text, strlen(text)) : json_null();
}

const char *skep_json_get_text(SkepArena *arena, const json_t *json) {
    size_t length;
    return json_is_string(json) ? get_bytes(arena, json, &length) : NULL;
}

/* A double travels as its bits, since JSON has no NaN or infinity; a wide integer as its two halves. */
json_t *skep_json_value(const SkepType *type, const SkepValue *value) {
    if (value->is_null)
        return json_null();
    if (type->phys == SKEP_PHYS_STRING)
        return json_bytes(value->bytes, value->length);
    json_int_t low = (json_int_t)value->integer;
    if (type->phys == SKEP_PHYS_F64)
        memcpy(&low, &value->real, sizeof low);
    else if (low != value->integer)
        return json_pack("[II]", (json_int_t)(value->integer >> 64), low);
    return json_integer(low);
}

SkepValue skep_json_get_value(SkepArena *arena, const SkepType *type, const json_t *json) {
    SkepValue value = {.is_null = json_is_null(json)};
    json_int_t number = json_integer_value(json);
    if (json_is_string(json)) {
        size_t length;
        value.bytes = get_bytes(arena, json, &length);
        value.length = (uint32_t)length;
    } else if (json_is_array(json)) {
        SkepUInt128 high = (uint64_t)json_integer_value(json_array_get(json, 0));
        value.integer = (SkepInt128)(high << 64 | (uint64_t)json_integer_value(json_array_get(json, 1)));
    } else if (type->phys == SKEP_PHYS_F64) {
        memcpy(&value.real, &number, sizeof number);
    } else {
        value.integer = number;
    }
    return value;
}

/* Moving fields */

typedef enum { TYPES, LAYOUTS, USER_FUNCTIONS, EXPRS, NODES, N_TABLES } Table;

typedef struct {
    bool reading;
    SkepArena *arena;
    json_t *record; /* the array being read or written */
    size_t position;
    json_t *tables[N_TABLES];
    GHashTable *numbers;        /* writing: of each item written, counted from 1 */
    uint32_t n_items[N_TABLES]; /* writing */
    GPtrArray *items[N_TABLES]; /* reading: by number */
    SkepQuery *query;

    GByteArray *packed;
    size_t packed_position;
    SkepFileStatus last_file;
} Codec;

/* Moves the fields of an item, which is NULL when reading, and returns the item. */
typedef const void *MoveItem(Codec *codec, const void *item);
static MoveItem type_item, layout_item, user_item, expr_item, node_item;
static MoveItem *const item_movers[N_TABLES] = {type_item, layout_item, user_item, expr_item, node_item};

static const json_t *take(Codec *codec) {
    return json_array_get(codec->record, codec->position++);
}

static void put(Codec *codec, json_t *json) {
    json_array_append_new(codec->record, json);
}

static int64_t move_integer(Codec *codec, int64_t number) {
    if (codec->reading)
        return json_integer_value(take(codec));
    put(codec, json_integer(number));
    return number;
}

/* Stores only when reading: the plan being written may be in use by other threads, or constant. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are fields and types
#define MOVE(codec, field, moved)                                                                            \
    do {                                                                                                     \
        __typeof__(field) moved_ = (__typeof__(field))(moved);                                               \
        if ((codec)->reading)                                                                                \
            (field) = moved_;                                                                                \
    } while (0)
#define INTEGER(codec, field) MOVE(codec, field, move_integer(codec, (int64_t)(field)))
#define TEXT(codec, field) MOVE(codec, field, move_text(codec, field))
#define LINK(codec, table, field) MOVE(codec, field, move_link(codec, table, field))
/* Makes room for `n` elements when reading, and is the array without its const. */
#define ARRAY(codec, Type, field, n)                                                                         \
    ((Type *)((codec)->reading ? (field) = skep_arena_new0((codec)->arena, Type, n) : (field)))
// NOLINTEND(bugprone-macro-parentheses)

static const char *move_text(Codec *codec, const char *text) {
    if (codec->reading)
        return skep_json_get_text(codec->arena, take(codec));
    put(codec, skep_json_text(text));
    return text;
}

static void move_value(Codec *codec, const SkepType *type, SkepValue *value) {
    if (codec->reading)
        *value = skep_json_get_value(codec->arena, type, take(codec));
    else
        put(codec, skep_json_value(type, value));
}

static const void *move_link(Codec *codec, Table table, const void *item) {
    if (codec->reading) {
        int64_t number = move_integer(codec, 0);
        return codec->items[table]->pdata[number];
    }
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(codec->numbers, item));
    if (item && !number) {
        json_t *outer = codec->record;
        codec->record = json_array();
        item_movers[table](codec, item);
        json_array_extend(codec->tables[table], codec->record);
        json_decref(codec->record);
        codec->record = outer;
        number = ++codec->n_items[table];
        g_hash_table_insert(codec->numbers, (void *)item, GUINT_TO_POINTER(number));
    }
    move_integer(codec, number);
    return item;
}

static void move_exprs(Codec *codec, size_t n_exprs, const SkepExpr ***field) {
    const SkepExpr **exprs = ARRAY(codec, const SkepExpr *, *field, n_exprs);
    for (size_t i = 0; i < n_exprs; i++)
        LINK(codec, EXPRS, exprs[i]);
}

static void move_numbers(Codec *codec, uint32_t n_numbers, uint32_t **field) {
    uint32_t *numbers = ARRAY(codec, uint32_t, *field, n_numbers);
    for (uint32_t i = 0; i < n_numbers; i++)
        INTEGER(codec, numbers[i]);
}

static void move_texts(Codec *codec, uint32_t n_texts, const char ***field) {
    const char **texts = ARRAY(codec, const char *, *field, n_texts);
    for (uint32_t i = 0; i < n_texts; i++)
        TEXT(codec, texts[i]);
}

static void move_properties(Codec *codec, uint32_t n_properties, SkepProperty **field) {
    SkepProperty *properties = ARRAY(codec, SkepProperty, *field, n_properties);
    for (uint32_t i = 0; i < n_properties; i++) {
        TEXT(codec, properties[i].key);
        TEXT(codec, properties[i].value);
    }
}

/* Types, layouts and expressions */

static const void *type_item(Codec *codec, const void *item) {
    SkepType type = item ? *(const SkepType *)item : (SkepType){0};
    INTEGER(codec, type.kind);
    if (type.kind == SKEP_TYPE_DECIMAL) {
        INTEGER(codec, type.precision);
        INTEGER(codec, type.scale);
        return item ? item : skep_type_decimal(type.precision, type.scale);
    }
    if (type.kind == SKEP_TYPE_CHAR || type.kind == SKEP_TYPE_VARCHAR) {
        INTEGER(codec, type.length);
        return item ? item : skep_type_chars(type.kind, type.length);
    }
    if (!skep_type_is_nested(&type))
        return skep_type(type.kind);
    INTEGER(codec, type.n_children);
    const SkepType **children = ARRAY(codec, const SkepType *, type.children, type.n_children);
    for (uint32_t i = 0; i < type.n_children; i++)
        LINK(codec, TYPES, children[i]);
    if (type.kind == SKEP_TYPE_STRUCT)
        move_texts(codec, type.n_children, (const char ***)&type.child_names);
    return item ? item : skep_type_nested(type.kind, type.n_children, children, type.child_names);
}

static const void *layout_item(Codec *codec, const void *item) {
    SkepLayout *layout = item ? (SkepLayout *)item : skep_arena_new0(codec->arena, SkepLayout, 1);
    const char *format = move_text(codec, item ? layout->format->name : NULL);
    const char *serde = move_text(codec, item && layout->serde ? layout->serde->class_name : NULL);
    if (codec->reading) {
        layout->format = skep_format_of_plan(format);
        layout->serde = skep_serde_by_class(serde);
    }
    INTEGER(codec, layout->n_fields);
    SkepField *fields = ARRAY(codec, SkepField, layout->fields, layout->n_fields);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        TEXT(codec, fields[i].name);
        LINK(codec, TYPES, fields[i].type);
    }
    INTEGER(codec, layout->n_properties);
    move_properties(codec, layout->n_properties, (SkepProperty **)&layout->properties);
    return layout;
}

#include "exec/plan/user_function_json.inc"

static const void *expr_item(Codec *codec, const void *item) {
    SkepExpr expr = item ? *(const SkepExpr *)item : (SkepExpr){0};
    INTEGER(codec, expr.kind);
    LINK(codec, TYPES, expr.type);
    if (expr.kind == SKEP_EXPR_COLUMN) {
        INTEGER(codec, expr.column);
    } else if (expr.kind == SKEP_EXPR_CONSTANT) {
        move_value(codec, expr.type, &expr.value);
    } else {
        INTEGER(codec, expr.n_args);
        move_exprs(codec, expr.n_args, (const SkepExpr ***)&expr.args);
    }
    if (expr.kind == SKEP_EXPR_COMPARE)
        INTEGER(codec, expr.comparison);
    if (expr.kind == SKEP_EXPR_CALL)
        FUNCTION(codec, expr.function, scalar, skep_function_find);
    return item ? item : skep_expr_with_args(codec->arena, &expr, expr.args);
}

/* Nodes */

static void move_condition(Codec *codec, SkepCondition *condition) {
    INTEGER(codec, condition->n_conjuncts);
    move_exprs(codec, condition->n_conjuncts, &condition->conjuncts);
    INTEGER(codec, condition->n_probes);
    SkepFilterProbe *probes = ARRAY(codec, SkepFilterProbe, condition->probes, condition->n_probes);
    for (uint32_t i = 0; i < condition->n_probes; i++) {
        INTEGER(codec, probes[i].filter);
        LINK(codec, EXPRS, probes[i].key);
    }
}

static void move_packed(Codec *codec, void *bytes, size_t n_bytes) {
    if (codec->reading)
        memcpy(bytes, codec->packed->data + codec->packed_position, n_bytes);
    else
        g_byte_array_append(codec->packed, bytes, n_bytes);
    codec->packed_position += n_bytes;
}

/* As the length that it shares with the last one, and then the rest with its NUL, which a NULL lacks. */
static const char *move_path(Codec *codec, const char *path, const char *last) {
    struct {
        uint32_t n_shared, n_own;
    } sizes = {0};
    while (path && last && path[sizes.n_shared] && path[sizes.n_shared] == last[sizes.n_shared])
        sizes.n_shared++;
    sizes.n_own = path ? strlen(path + sizes.n_shared) + 1 : 0;
    move_packed(codec, &sizes, sizeof sizes);
    if (!sizes.n_own)
        return NULL;
    if (codec->reading)
        path = memcpy(skep_arena_alloc(codec->arena, sizes.n_shared + sizes.n_own), last ? last : "",
                      sizes.n_shared);
    move_packed(codec, (char *)path + sizes.n_shared, sizes.n_own);
    return path;
}

static void move_file(Codec *codec, SkepFileStatus *file) {
    const SkepFileStatus *last = &codec->last_file;
    MOVE(codec, file->path, move_path(codec, file->path, last->path));
    MOVE(codec, file->trash_path, move_path(codec, file->trash_path, last->trash_path));
    MOVE(codec, file->part_path, move_path(codec, file->part_path, last->part_path));
    move_packed(codec, &file->size, sizeof file->size);
    move_packed(codec, &file->change_nanos, sizeof file->change_nanos);
    move_packed(codec, &file->inode, sizeof file->inode);
    if (file->part_path)
        move_packed(codec, &file->part_offset, sizeof file->part_offset);
    codec->last_file = *file;
}

static void move_file_list(Codec *codec, SkepFileList *list) {
    INTEGER(codec, list->n_files);
    SkepFileStatus *files = ARRAY(codec, SkepFileStatus, list->files, list->n_files);
    for (uint32_t i = 0; i < list->n_files; i++)
        move_file(codec, &files[i]);
}

static void move_acid_view(Codec *codec, SkepAcidView *view) {
    TEXT(codec, view->folder);
    INTEGER(codec, view->last_write);
    INTEGER(codec, view->n_hidden);
    int64_t *hidden = ARRAY(codec, int64_t, view->hidden, view->n_hidden);
    for (uint32_t i = 0; i < view->n_hidden; i++)
        INTEGER(codec, hidden[i]);
    move_file_list(codec, &view->deletes);
    move_file_list(codec, &view->unnumbered);
}

/* Only the keys that the scan gives travel, since only their types are known. */
static void move_partition(Codec *codec, const SkepPlan *node, SkepScanPartition *partition,
                           const SkepScanPartition *previous) {
    const SkepScan *scan = &node->scan;
    MOVE(codec, partition->name, move_path(codec, partition->name, previous ? previous->name : NULL));
    LINK(codec, LAYOUTS, partition->layout);
    uint32_t n_keys = 0;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        if (skep_scan_is_key(scan, i))
            n_keys = MAX(n_keys, scan->fields[i] - scan->n_fields + 1);
    SkepValue *keys = ARRAY(codec, SkepValue, partition->keys, n_keys);
    for (uint32_t i = 0; n_keys && i < node->n_outputs; i++)
        if (skep_scan_is_key(scan, i))
            move_value(codec, skep_plan_output_type(codec->query, node, i),
                       &keys[scan->fields[i] - scan->n_fields]);
    move_packed(codec, &partition->n_files, sizeof partition->n_files);
    SkepFileStatus *files = ARRAY(codec, SkepFileStatus, partition->files, partition->n_files);
    for (uint32_t i = 0; i < partition->n_files; i++)
        move_file(codec, &files[i]);
    if (move_integer(codec, partition->acid != NULL))
        move_acid_view(codec, ARRAY(codec, SkepAcidView, partition->acid, 1));
}

static void move_scan(Codec *codec, SkepPlan *node) {
    SkepScan *scan = &node->scan;
    TEXT(codec, scan->name);
    INTEGER(codec, scan->n_fields);
    move_numbers(codec, node->n_outputs, &scan->fields);
    move_condition(codec, &scan->condition);
    INTEGER(codec, scan->convoy);
    INTEGER(codec, scan->n_buckets);
    INTEGER(codec, scan->n_partitions);
    SkepScanPartition *partitions = ARRAY(codec, SkepScanPartition, scan->partitions, scan->n_partitions);
    for (uint32_t i = 0; i < scan->n_partitions; i++)
        move_partition(codec, node, &partitions[i], i ? &partitions[i - 1] : NULL);
}

static void move_join(Codec *codec, SkepJoin *join) {
    INTEGER(codec, join->kind);
    INTEGER(codec, join->n_keys);
    SkepJoinKey *keys = ARRAY(codec, SkepJoinKey, join->keys, join->n_keys);
    for (uint32_t i = 0; i < join->n_keys; i++) {
        LINK(codec, EXPRS, keys[i].left);
        LINK(codec, EXPRS, keys[i].right);
        INTEGER(codec, keys[i].nulls_match);
    }
    INTEGER(codec, join->n_conjuncts);
    move_exprs(codec, join->n_conjuncts, &join->conjuncts);
    INTEGER(codec, join->mark);
    INTEGER(codec, join->null_aware);
    INTEGER(codec, join->strategy);
    INTEGER(codec, join->n_buckets);
    INTEGER(codec, join->n_filters);
    SkepFilterSource *filters = ARRAY(codec, SkepFilterSource, join->filters, join->n_filters);
    for (uint32_t i = 0; i < join->n_filters; i++) {
        INTEGER(codec, filters[i].filter);
        INTEGER(codec, filters[i].key);
    }
}

static void move_aggregate(Codec *codec, SkepAggregate *aggregate) {
    INTEGER(codec, aggregate->phase);
    INTEGER(codec, aggregate->n_keys);
    move_exprs(codec, aggregate->n_keys, &aggregate->keys);
    INTEGER(codec, aggregate->n_calls);
    SkepAggregateCall *calls = ARRAY(codec, SkepAggregateCall, aggregate->calls, aggregate->n_calls);
    for (uint32_t i = 0; i < aggregate->n_calls; i++) {
        FUNCTION(codec, calls[i].function, aggregate, skep_aggregate_find);
        LINK(codec, EXPRS, calls[i].arg);
        LINK(codec, TYPES, calls[i].input_type);
        LINK(codec, TYPES, calls[i].result_type);
        INTEGER(codec, calls[i].distinct);
    }
    INTEGER(codec, aggregate->sets.n_sets);
    INTEGER(codec, aggregate->sets.key);
    SkepGroupingSet *sets = ARRAY(codec, SkepGroupingSet, aggregate->sets.sets, aggregate->sets.n_sets);
    for (uint32_t s = 0; s < aggregate->sets.n_sets; s++) {
        INTEGER(codec, sets[s].marker);
        bool *has_key = ARRAY(codec, bool, sets[s].has_key, aggregate->n_keys);
        for (uint32_t k = 0; k < aggregate->n_keys; k++)
            INTEGER(codec, has_key[k]);
    }
}

static void move_sort_keys(Codec *codec, uint32_t n_keys, SkepSortKey **array) {
    SkepSortKey *keys = ARRAY(codec, SkepSortKey, *array, n_keys);
    for (uint32_t i = 0; i < n_keys; i++) {
        LINK(codec, EXPRS, keys[i].expr);
        INTEGER(codec, keys[i].descending);
        INTEGER(codec, keys[i].nulls_first);
    }
}

static void move_sort(Codec *codec, SkepSort *sort) {
    INTEGER(codec, sort->n_keys);
    move_sort_keys(codec, sort->n_keys, &sort->keys);
    INTEGER(codec, sort->limit);
}

static void move_window_call(Codec *codec, SkepWindowCall *call) {
    const char *name = move_text(codec, call->function ? call->function->name : NULL);
    if (name)
        MOVE(codec, call->function, skep_window_function_find(name));
    else
        FUNCTION(codec, call->aggregate, aggregate, skep_aggregate_find);
    INTEGER(codec, call->n_args);
    move_exprs(codec, call->n_args, &call->args);
    INTEGER(codec, call->distinct);
    INTEGER(codec, call->ignores_nulls);
    INTEGER(codec, call->frame.is_range);
    INTEGER(codec, call->frame.start.is_unbounded);
    INTEGER(codec, call->frame.start.offset);
    INTEGER(codec, call->frame.end.is_unbounded);
    INTEGER(codec, call->frame.end.offset);
}

static void move_window(Codec *codec, SkepWindow *window) {
    INTEGER(codec, window->n_partition_keys);
    move_exprs(codec, window->n_partition_keys, &window->partition_keys);
    INTEGER(codec, window->n_order_keys);
    move_sort_keys(codec, window->n_order_keys, &window->order_keys);
    INTEGER(codec, window->n_calls);
    SkepWindowCall *calls = ARRAY(codec, SkepWindowCall, window->calls, window->n_calls);
    for (uint32_t i = 0; i < window->n_calls; i++)
        move_window_call(codec, &calls[i]);
}

static void move_generate(Codec *codec, SkepGenerate *generate) {
    FUNCTION(codec, generate->function, table, skep_table_function_find);
    INTEGER(codec, generate->n_args);
    move_exprs(codec, generate->n_args, &generate->args);
    INTEGER(codec, generate->is_outer);
}

static void move_transform(Codec *codec, SkepTransform *transform) {
    TEXT(codec, transform->command);
    INTEGER(codec, transform->takes_all_rows);
    LINK(codec, LAYOUTS, transform->input);
    LINK(codec, LAYOUTS, transform->output);
    INTEGER(codec, transform->n_resources);
    move_texts(codec, transform->n_resources, &transform->resources);
    INTEGER(codec, transform->n_variables);
    move_properties(codec, transform->n_variables, &transform->variables);
}

#include "exec/plan/file_sink_json.inc"

static void move_operator(Codec *codec, SkepPlan *node) {
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
        move_scan(codec, node);
        break;
    case SKEP_PLAN_VALUES:
        INTEGER(codec, node->values.n_rows);
        move_exprs(codec, (size_t)node->values.n_rows * node->n_outputs, &node->values.cells);
        break;
    case SKEP_PLAN_FILTER:
        move_condition(codec, &node->filter);
        break;
    case SKEP_PLAN_PROJECT:
        move_exprs(codec, node->n_outputs, &node->project.exprs);
        break;
    case SKEP_PLAN_EXPAND:
        INTEGER(codec, node->expand.n_projections);
        move_exprs(codec, (size_t)node->expand.n_projections * node->n_outputs, &node->expand.exprs);
        break;
    case SKEP_PLAN_JOIN:
        move_join(codec, &node->join);
        break;
    case SKEP_PLAN_AGGREGATE:
        move_aggregate(codec, &node->aggregate);
        break;
    case SKEP_PLAN_SORT:
        move_sort(codec, &node->sort);
        break;
    case SKEP_PLAN_LIMIT:
        INTEGER(codec, node->limit.offset);
        INTEGER(codec, node->limit.count);
        break;
    case SKEP_PLAN_REFERENCE:
        move_numbers(codec, node->n_outputs, &node->reference.columns);
        break;
    case SKEP_PLAN_EXCHANGE:
        INTEGER(codec, node->exchange.kind);
        INTEGER(codec, node->exchange.n_keys);
        move_exprs(codec, node->exchange.n_keys, &node->exchange.keys);
        break;
    case SKEP_PLAN_TRANSFORM:
        move_transform(codec, &node->transform);
        break;
    case SKEP_PLAN_FILE_SINK:
        move_sink(codec, &node->sink);
        break;
    case SKEP_PLAN_GENERATE:
        move_generate(codec, &node->generate);
        break;
    case SKEP_PLAN_WINDOW:
        move_window(codec, &node->window);
        break;
    default:
        break;
    }
}

static const void *node_item(Codec *codec, const void *item) {
    SkepPlan *node = item ? (SkepPlan *)item : skep_arena_new0(codec->arena, SkepPlan, 1);
    INTEGER(codec, node->kind);
    INTEGER(codec, node->id);
    INTEGER(codec, node->n_children);
    SkepPlan **children = ARRAY(codec, SkepPlan *, node->children, node->n_children);
    for (uint32_t i = 0; i < node->n_children; i++)
        LINK(codec, NODES, children[i]);
    INTEGER(codec, node->n_outputs);
    move_numbers(codec, node->n_outputs, &node->outputs);
    SkepValue estimate = {.real = node->estimated_rows};
    move_value(codec, skep_type(SKEP_TYPE_DOUBLE), &estimate);
    MOVE(codec, node->estimated_rows, estimate.real);
    move_operator(codec, node);
    return node;
}

/* The query */

/* Columns go first, because a scan's keys need their types. Their names are for EXPLAIN, and stay behind. */
static void move_columns(Codec *codec) {
    SkepQuery *query = codec->query;
    INTEGER(codec, query->n_nodes);
    INTEGER(codec, query->n_join_filters);
    int64_t n_columns = move_integer(codec, query->n_columns);
    for (int64_t i = 0; i < n_columns; i++) {
        const SkepType *type = move_link(codec, TYPES, codec->reading ? NULL : query->columns[i].type);
        if (codec->reading)
            skep_query_add_column(query, "", type);
    }
}

json_t *skep_query_to_json(const SkepQuery *query) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GByteArray) packed = g_byte_array_new();
    Codec codec = {.packed = packed, .query = (SkepQuery *)query, .numbers = numbers, .record = json_array()};
    for (Table table = 0; table < N_TABLES; table++)
        codec.tables[table] = json_array();
    move_columns(&codec);
    move_link(&codec, NODES, query->root); /* the last of the nodes */
    g_autofree char *files = g_base64_encode(packed->data, packed->len);
    return json_pack("{so so so so so so so}", "files", json_string_nocheck(files), "types",
                     codec.tables[TYPES], "layouts", codec.tables[LAYOUTS], "functions",
                     codec.tables[USER_FUNCTIONS], "exprs", codec.tables[EXPRS], "nodes", codec.tables[NODES],
                     "query", codec.record);
}

static void start_record(Codec *codec, const json_t *json, const char *key) {
    codec->record = json_object_get(json, key);
    codec->position = 0;
}

static void read_table(Codec *codec, const json_t *json, const char *key, Table table) {
    for (start_record(codec, json, key); codec->position < json_array_size(codec->record);)
        g_ptr_array_add(codec->items[table], (void *)item_movers[table](codec, NULL));
}

SkepQuery *skep_query_from_json(SkepArena *arena, const json_t *json) {
    size_t n_packed;
    guchar *files = g_base64_decode(json_string_value(json_object_get(json, "files")), &n_packed);
    g_autoptr(GByteArray) packed = g_byte_array_new_take(files, n_packed);
    Codec codec = {.reading = true, .packed = packed, .arena = arena, .query = skep_query_new(arena)};
    for (Table table = 0; table < N_TABLES; table++) {
        codec.items[table] = g_ptr_array_new();
        g_ptr_array_add(codec.items[table], NULL);
    }
    read_table(&codec, json, "types", TYPES);
    start_record(&codec, json, "query");
    move_columns(&codec);
    read_table(&codec, json, "layouts", LAYOUTS);
    read_table(&codec, json, "functions", USER_FUNCTIONS);
    read_table(&codec, json, "exprs", EXPRS);
    read_table(&codec, json, "nodes", NODES);
    codec.query->root = codec.items[NODES]->pdata[codec.items[NODES]->len - 1];
    for (Table table = 0; table < N_TABLES; table++)
        g_ptr_array_unref(codec.items[table]);
    return codec.query;
}

static void list_nodes(const SkepPlan **nodes, const SkepPlan *node) {
    if (nodes[node->id])
        return;
    nodes[node->id] = node;
    for (uint32_t i = 0; i < node->n_children; i++)
        list_nodes(nodes, node->children[i]);
}

const SkepPlan **skep_query_nodes(SkepArena *arena, const SkepQuery *query) {
    const SkepPlan **nodes = skep_arena_new0(arena, const SkepPlan *, query->n_nodes);
    list_nodes(nodes, query->root);
    return nodes;
}
