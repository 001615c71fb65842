#include "exec/extension/constant.h"

#include "common/codec.h"
#include "exec/expr/evaluator.h"

static bool is_made_of_constants(const SkepExpr *expr) {
    bool is_made = expr->kind != SKEP_EXPR_COLUMN;
    for (uint32_t i = 0; is_made && i < expr->n_args; i++)
        is_made = is_made_of_constants(expr->args[i]);
    return is_made;
}

const SkepValue *skep_user_constant(SkepArena *arena, const SkepExpr *arg,
                                    const SkepEnvironment *environment) {
    if (arg->flags & (SKEP_FN_VOLATILE | SKEP_FN_UNBOUNDED) || !is_made_of_constants(arg))
        return NULL;
    g_autoptr(GError) ignored = NULL;
    if (!skep_type_is_nested(arg->type)) {
        SkepValue *value = skep_arena_new0(arena, SkepValue, 1);
        return skep_expr_evaluate(arena, arg, environment, value, &ignored) ? value : NULL;
    }
    g_autoptr(SkepEvaluator) evaluator = skep_evaluator_new(1, &arg, 0, NULL, environment);
    const SkepVector *row;
    if (!skep_evaluator_run(evaluator, skep_batch_new(arena, 0, 1), &row, &ignored))
        return NULL;
    row = skep_codec_prepare(arena, row);
    size_t n_bytes = skep_codec_size(row);
    char *bytes = skep_arena_alloc(arena, n_bytes + SKEP_PADDING_BYTES);
    skep_codec_write(row, bytes);
    return skep_arena_copy(arena, &(SkepValue){.bytes = bytes, .length = n_bytes}, sizeof(SkepValue));
}

const SkepVector *skep_user_constant_vector(SkepArena *arena, const SkepType *type,
                                            const SkepValue *constant) {
    if (!constant || constant->is_null)
        return skep_vector_nulls(arena, type, 1);
    if (!skep_type_is_nested(type))
        return skep_vector_constant(arena, type, constant, 1);
    void *aligned = memcpy(skep_arena_buffer(arena, constant->length), constant->bytes, constant->length);
    return skep_codec_read(arena, aligned, NULL);
}
