/* Calls of what CREATE FUNCTION has made: another name for a built-in function, or a user's code. */
#include "exec/extension/constant.h"
#include "planner/binder/binding.h"
#include "planner/binder/hive_classes.h"

#define HIVE_PACKAGE "org.apache.hadoop.hive.ql.udf.generic."

/* The built-in functions that only Java can run. */
static const SkepProperty reflections[] = {{"reflect", HIVE_PACKAGE "GenericUDFReflect"},
                                           {"java_method", HIVE_PACKAGE "GenericUDFReflect"},
                                           {"reflect2", HIVE_PACKAGE "GenericUDFReflect2"}};

typedef struct SkepNamedDefinition Named;

static Named find_permanent(SkepBinder *binder, const SkepAstExpr *call) {
    const char *name = call->name.text, *dot = strchr(name, '.');
    const char *database = dot ? skep_arena_strndup(binder->arena, name, dot - name) : binder->database;
    Named found = {.name = dot ? name : skep_arena_printf(binder->arena, "%s.%s", database, name)};
    uint32_t i = 0;
    while (i < binder->n_definitions && !g_str_equal(binder->definitions[i].name, found.name))
        i++;
    if (i == binder->n_definitions) {
        GError *error = NULL;
        if (!skep_catalog_function(binder->context->catalog, database, dot ? dot + 1 : name, binder->arena,
                                   &found.definition, &error))
            skep_binder_adopt(binder, error, call->pos);
        skep_arena_append(binder->arena, binder->definitions, binder->n_definitions, found);
    }
    if (!dot && binder->definitions[i].definition.class_name)
        skep_binder_note_shorthand(binder, call->name.pos, (SkepRelation){0});
    return binder->definitions[i];
}

/* It has no class if nobody created the function. */
static Named find_created(SkepBinder *binder, const SkepAstExpr *call) {
    if (call->kind != SKEP_AST_CALL || binder->error)
        return (Named){0};
    const char *name = call->name.text;
    GHashTable *macros = binder->context->macros;
    const SkepMacro *temporary = macros ? g_hash_table_lookup(macros, name) : NULL;
    bool is_builtin = skep_builtin_find(name) != NULL;
    if (!temporary)
        return is_builtin ? (Named){0} : find_permanent(binder, call);
    /* The optimizer knows built-in functions by name, and must not take this for one. */
    return (Named){is_builtin ? skep_arena_printf(binder->arena, "temporary %s", name) : name,
                   temporary->function};
}

/* Aliases */

static const SkepAstExpr *count_if_approximate(SkepBinder *binder, const SkepAstExpr *call) {
    if (call->kind != SKEP_AST_CALL || binder->error || strcmp(call->name.text, "approx_distinct") != 0 ||
        !skep_binder_check_count(binder, call->name.text, call->args.n, 1, 1, call->pos))
        return call;
    SkepAstExpr *count = skep_arena_copy(binder->arena, call, sizeof *call);
    count->name.text = "count";
    count->distinct = true;
    return count;
}

const SkepAstExpr *skep_binder_unalias(SkepBinder *binder, const SkepAstExpr *call) {
    const char *class_name = find_created(binder, call).definition.class_name;
    if (!class_name)
        return count_if_approximate(binder, call);
    const SkepFunctionManual *function = skep_builtin_for_class(class_name);
    if (!function)
        return call;
    SkepAstExpr *builtin = skep_arena_copy(binder->arena, call, sizeof *call);
    builtin->name.text = function->name;
    if (!g_str_equal(function->name, "row_sequence"))
        return count_if_approximate(binder, builtin);
    builtin->name.text = "row_number";
    builtin->window = skep_arena_new0(binder->arena, SkepAstWindow, 1);
    SkepAstExpr cast = {.kind = SKEP_AST_CAST, .pos = call->pos, .type = skep_type(SKEP_TYPE_BIGINT)};
    skep_arena_append(binder->arena, cast.args.items, cast.args.n, builtin);
    return skep_arena_copy(binder->arena, &cast, sizeof cast);
}

/* Users' code */

/* It has no class if the call runs none, or after an error. */
static Named find_code(SkepBinder *binder, const SkepAstExpr *call) {
    Named found = find_created(binder, call);
    bool is_created = found.definition.class_name && !skep_builtin_for_class(found.definition.class_name);
    if (!is_created)
        found = (Named){call->name.text,
                        {.class_name = skep_properties_get(
                             (SkepProperties){G_N_ELEMENTS(reflections), reflections}, call->name.text)}};
    SkepCodeHost *host = binder->context->host;
    GError *error = NULL;
    if (found.definition.class_name && !host)
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, call->pos, "The function %s cannot be called here",
                         found.name);
    else if (found.definition.class_name && !is_created && !host->may_reflect(host, found.name, &error))
        skep_binder_adopt(binder, error, call->pos);
    return binder->error ? (Named){0} : found;
}

const SkepUserManual *skep_binder_user_code(SkepBinder *binder, const SkepAstExpr *call) {
    Named code = find_code(binder, call);
    if (!code.definition.class_name)
        return NULL;
    GError *error = NULL;
    SkepCodeHost *host = binder->context->host;
    const SkepUserManual *manual = host->inspect(host, code.name, &code.definition, &error);
    if (!manual)
        skep_binder_adopt(binder, error, call->pos);
    return manual;
}

const SkepUserFunction *skep_binder_user_function(SkepBinder *binder, const SkepAstExpr *call,
                                                  SkepExprList args) {
    Named code = find_code(binder, call);
    if (!code.definition.class_name)
        return NULL;
    const SkepType **types = skep_arena_new0(binder->arena, const SkepType *, args.n);
    const SkepValue **constants = skep_arena_new0(binder->arena, const SkepValue *, args.n);
    for (uint32_t i = 0; i < args.n; i++) {
        const SkepExpr *arg = args.items[i];
        types[i] = arg->type;
        constants[i] = skep_user_constant(binder->arena, arg, binder->context->environment);
    }
    SkepUserCall written = {.code.name = code.name,
                            .n_args = args.n,
                            .arg_types = types,
                            .constants = constants,
                            .is_distinct = call->distinct,
                            .is_star = skep_call_is_of_star(call),
                            .is_windowed = call->window != NULL};
    GError *error = NULL;
    SkepCodeHost *host = binder->context->host;
    SkepUserFunction *function = host->resolve(host, &code.definition, &written, &error);
    if (!function) {
        skep_binder_adopt(binder, error, call->pos);
        return NULL;
    }
    skep_binder_convert_arguments(binder, code.name, args, function->signature.arg_types, call->pos);
    skep_query_add_user_function(binder->query, function);
    /* It may read anything, and its library may be replaced, so no stored result can stand for it. */
    binder->context->is_unrepeatable = true;
    return binder->error ? NULL : function;
}
