/* What makes any number of rows from one: table functions, and TRANSFORM's scripts. */
#include "planner/binder/binding.h"
#include "storage/formats/text/framing.h"
#include "storage/metastore/catalog.h"

#define TEXT_SERDE "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"

/* It has no type after an error. */
static SkepGenerate table_call(SkepBinder *binder, const SkepAstExpr *call, SkepExprList args) {
    const SkepUserManual *user = skep_binder_user_code(binder, call);
    if (user && user->shape == SKEP_USER_TABLE) {
        const SkepUserFunction *own = skep_binder_user_function(binder, call, args);
        return own ? (SkepGenerate){&own->table, own->signature.result, args.n, args.items, false}
                   : (SkepGenerate){0};
    }
    const SkepTableFunction *function = user ? NULL : skep_table_function_find(call->name.text);
    if (!function && (user || skep_function_find(call->name.text) || skep_aggregate_find(call->name.text)))
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, call->pos, "%s is not a table function",
                         call->name.text);
    else if (!function)
        skep_binder_no_such_function(binder, call->name.text, call->pos);
    const SkepType *type =
        function && skep_binder_check_count(binder, function->name, args.n, function->min_args,
                                            function->max_args, call->pos)
            ? skep_binder_resolve(binder, function->name, function->resolve, args, call->pos)
            : NULL;
    return (SkepGenerate){function, type, args.n, args.items, false};
}

SkepRelation skep_binder_generate(SkepBinder *binder, SkepPlan *input, const SkepAstExpr *call,
                                  SkepExprList args, SkepNames names) {
    SkepGenerate generate = table_call(binder, skep_binder_unalias(binder, call), args);
    const SkepType *type = generate.result_type;
    if (type && names.n && names.n != type->n_children)
        skep_binder_fail(binder, SKEP_ERROR_ALIAS_COUNT, names.items[0].pos,
                         "The number of aliases supplied in the AS clause does not match the number of "
                         "columns output by the UDTF expected %u aliases but got %u",
                         type->n_children, names.n);
    if (!type || binder->error)
        return skep_binder_no_relation(binder);
    SkepRelation made = {0};
    SkepExprList columns = {0};
    for (uint32_t i = 0; i < type->n_children; i++) {
        SkepNamedColumn column = {.name = names.n ? names.items[i].text : type->child_names[i]};
        column.id = skep_query_add_column(binder->query, column.name, type->children[i]);
        skep_arena_append(binder->arena, made.columns, made.n_columns, column);
        add_expr(binder, &columns, column_expr(binder, column.id));
    }
    made.plan = skep_binder_extend(binder, SKEP_PLAN_GENERATE, input, columns);
    made.plan->generate = generate;
    return made;
}

/* Without a ROW FORMAT, fields end in tabs. */
static const SkepLayout *script_layout(SkepBinder *binder, const SkepAstStorage *format, const SkepPlan *plan,
                                       bool last_takes_rest, SkepPos pos) {
    const SkepSerde *serde = skep_serde_by_class(format->serde ? format->serde : TEXT_SERDE);
    if (!serde || serde->is_binary)
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, pos, "TRANSFORM with the SerDe %s is not supported",
                         format->serde);
    const SkepProperty given[] = {
        {"serialization.format", format->field_delimiter ? format->field_delimiter
                                 : format->serde         ? "1"
                                                         : "9"},
        {"escape.delim", format->escape},
        {"collection.delim", format->collection_delimiter},
        {"mapkey.delim", format->map_key_delimiter},
        {"serialization.null.format", format->null_format},
        {"serialization.last.column.takes.rest", last_takes_rest ? "true" : NULL},
        {SKEP_VERBATIM_KEY, "true"},
    };
    if (format->line_delimiter && strcmp(format->line_delimiter, "\n") != 0 &&
        strcmp(format->line_delimiter, "10") != 0)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos, "LINES TERMINATED BY only supports newline '\\n'");
    SkepProperties properties = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
        skep_properties_set(&properties, given[i].key, given[i].value, binder->arena);
    for (uint32_t i = 0; i < format->serde_properties.n; i++)
        skep_properties_set(&properties, format->serde_properties.items[i].key,
                            format->serde_properties.items[i].value, binder->arena);
    SkepField *fields = skep_arena_new0(binder->arena, SkepField, plan->n_outputs);
    for (uint32_t i = 0; i < plan->n_outputs; i++) {
        fields[i] = binder->query->columns[plan->outputs[i]];
        if (plan->kind != SKEP_PLAN_TRANSFORM) /* as a serde that writes names must call the script's input */
            fields[i].name = skep_arena_printf(binder->arena, "_col%u", i);
    }
    SkepLayout layout = {.format = skep_format_by_name("textfile", NULL),
                         .serde = serde,
                         .n_fields = plan->n_outputs,
                         .fields = fields,
                         .n_properties = properties.n_items,
                         .properties = properties.items};
    return skep_arena_copy(binder->arena, &layout, sizeof layout);
}

/* Under hive.transform.escape.input: pairs of a text and its replacement, applied in order. Ctrl-A, which
 * Hive cannot pass then, stands for a backslash that is already unescaped. */
static const char *const escapes[] = {"\\", "\\\\", "\t", "\\t", "\n", "\\n", "\r", "\\r", NULL};
static const char *const unescapes[] = {"\\\\", "\1", "\\t", "\t", "\\n", "\n",
                                        "\\r",  "\r", "\1",  "\\", NULL};

static const SkepExpr *with_replaced(SkepBinder *binder, const SkepExpr *text, const char *const *pairs,
                                     SkepPos pos) {
    for (; *pairs; pairs += 2)
        text = skep_binder_apply(
            binder, "replace",
            EXPR_LIST(text, skep_binder_string(binder, pairs[0]), skep_binder_string(binder, pairs[1])), pos);
    return text;
}

/* The mark of NULL is escaped too, and a script may print it either way. */
#define ESCAPED_NULL "\\\\N"

static SkepRelation unescaped(SkepBinder *binder, SkepRelation made, SkepPos pos) {
    SkepExprList columns = skep_binder_outputs(binder, made.plan);
    for (uint32_t i = 0; i < columns.n; i++) {
        const SkepExpr *text = columns.items[i];
        if (!skep_type_is_text(text->type))
            continue;
        const SkepExpr *choices[] = {
            skep_binder_compare(binder, SKEP_AST_EQ, text, skep_binder_string(binder, ESCAPED_NULL), pos),
            skep_expr_null(binder->arena, text->type),
            skep_binder_convert(binder, with_replaced(binder, text, unescapes, pos), text->type)};
        columns.items[i] =
            skep_expr_new(binder->arena, SKEP_EXPR_CASE, text->type, G_N_ELEMENTS(choices), choices);
    }
    return skep_binder_relation(binder, skep_binder_project(binder, made.plan, columns), made.columns);
}

SkepRelation skep_binder_transform(SkepBinder *binder, SkepPlan *input, const SkepAstTransform *ast,
                                   SkepExprList args) {
    SkepBindGuard *guard = binder->context->guard;
    GError *refusal = NULL;
    if (guard && !guard->may_run_script(guard, &refusal))
        skep_binder_adopt(binder, refusal, ast->pos);
    struct SkepAstColumn defaults[] = {{.name.text = "key"}, {.name.text = "value"}};
    SkepAstColumns columns =
        ast->columns.n ? ast->columns : (SkepAstColumns){G_N_ELEMENTS(defaults), defaults};
    const SkepType *string = skep_type(SKEP_TYPE_STRING);
    bool has_format = ast->input.delimited || ast->input.serde;
    for (uint32_t i = 0; i < args.n; i++) /* a nested value goes as JSON, unless a format says otherwise */
        if (args.items[i]->type->kind == SKEP_TYPE_VOID ||
            (skep_type_is_nested(args.items[i]->type) && !has_format))
            args.items[i] = skep_binder_convert(binder, args.items[i], string);
    bool is_escaped = skep_conf_bool(binder->context->conf, "hive.transform.escape.input");
    SkepAstStorage input_format = ast->input;
    if (is_escaped && !input_format.null_format)
        input_format.null_format = ESCAPED_NULL;
    for (uint32_t i = 0; is_escaped && i < args.n; i++)
        if (skep_type_is_text(args.items[i]->type))
            args.items[i] = with_replaced(binder, args.items[i], escapes, ast->pos);
    input = skep_binder_project(binder, input, args);
    SkepRelation made = {.plan = skep_plan_new(binder->query, SKEP_PLAN_TRANSFORM, 1, &input)};
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < columns.n; i++) {
        const struct SkepAstColumn *given = &columns.items[i];
        SkepNamedColumn column = {.name = given->name.text};
        if (!g_hash_table_add(names, (void *)column.name))
            skep_binder_fail(binder, SKEP_ERROR_ALIAS_REPEATED, ast->pos, "Column alias already exists: %s",
                             column.name);
        column.id = skep_query_add_column(binder->query, column.name, given->type ? given->type : string);
        skep_arena_append(binder->arena, made.columns, made.n_columns, column);
        skep_arena_append(binder->arena, made.plan->outputs, made.plan->n_outputs, column.id);
    }
    made.plan->transform = (SkepTransform){
        .command = ast->command,
        .takes_all_rows = binder->has_distributed,
        .input = script_layout(binder, &input_format, input, false, ast->pos),
        .output = script_layout(binder, &ast->output, made.plan, ast->columns.n == 0, ast->pos)};
    return is_escaped && !binder->error ? unescaped(binder, made, ast->pos) : made;
}
