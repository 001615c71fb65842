/* The signature reader, the pattern memo and the row loop of exec/functions/scalar.h. */
#include "exec/functions/scalar.h"

enum { SPACE_BLOCK_BYTES = 32768, MAX_STRING_MIB = 256, MAX_BATCH_MIB = 2048 };

bool skep_wrong_argument(const SkepSignature *signature, uint32_t i, const char *wanted, GError **error) {
    return skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE, "Argument %u of %s must be %s, not %s", i + 1,
                     signature->name, wanted, signature->args[i]->name);
}

bool skep_want_number(SkepSignature *signature, uint32_t i, GError **error) {
    const SkepType *type = signature->args[i];
    if (skep_type_is_text(type) || type->kind == SKEP_TYPE_VOID)
        signature->args[i] = skep_type(SKEP_TYPE_DOUBLE);
    return skep_type_is_numeric(signature->args[i]) || skep_wrong_argument(signature, i, "a number", error);
}

static bool accepts(const SkepType *wanted, const SkepType *given) {
    if (skep_type_is_nested(given))
        return false;
    if (skep_type_is_integral(wanted))
        return skep_type_is_integral(given) || skep_type_is_text(given) || given->kind == SKEP_TYPE_VOID;
    if (wanted->kind == SKEP_TYPE_BOOLEAN)
        return skep_cast_is_implicit(given, wanted);
    return skep_cast_is_allowed(given, wanted) && !skep_cast_mixes_time_and_number(given, wanted) &&
           (given->kind != SKEP_TYPE_BOOLEAN || wanted->kind == SKEP_TYPE_STRING);
}

/* The type that the word at `text` names, if any. */
static const SkepType *type_named(const char *text) {
    g_autofree char *word = g_strndup(text, strspn(text, G_CSET_a_2_z));
    return strcmp(word, "decimal") == 0 ? NULL : skep_type_parse(word, NULL);
}

bool skep_resolve_usage(SkepSignature *signature, GError **error) {
    const char *usage = skep_function_find(signature->name)->usage, *at = strchr(usage, '(');
    const SkepType *wanted = NULL;
    for (uint32_t i = 0; i < signature->n_args; i++) {
        at += strspn(at, "([, ");
        if (*at != '.') { /* "..." repeats the one before */
            wanted = type_named(at);
            at += strcspn(at, ",)");
        }
        if (!wanted || (wanted->kind == SKEP_TYPE_STRING && signature->args[i]->phys == SKEP_PHYS_STRING))
            continue;
        if (!accepts(wanted, signature->args[i]))
            return skep_wrong_argument(signature, i, wanted->name, error);
        signature->args[i] = wanted;
    }
    signature->result = type_named(strrchr(usage, ' ') + 1);
    return true;
}

SkepVector *skep_ranged_vector(const SkepCall *call, int64_t min, int64_t max) {
    SkepVector *vector = skep_vector_new(call->arena, skep_phys_for_range(min, max), call->n_rows);
    vector->min = min;
    vector->max = max;
    return vector;
}

typedef struct {
    const SkepCompiler *compiler;
    void *compiled;
    size_t length;
    char text[];
} Memo;

void skep_compiled_free(void *state) {
    Memo *memo = state;
    if (memo)
        memo->compiler->free(memo->compiled);
    g_free(memo);
}

void *skep_compiled(const SkepCall *call, const SkepValue *text, const SkepCompiler *compiler,
                    GError **error) {
    Memo *memo = *call->state;
    if (memo && memo->length == text->length && memcmp(memo->text, text->bytes, text->length) == 0)
        return memo->compiled;
    void *compiled = compiler->compile(text->bytes, text->length, error);
    if (!compiled)
        return NULL;
    skep_compiled_free(memo);
    *call->state = memo = g_malloc(sizeof *memo + text->length);
    *memo = (Memo){.compiler = compiler, .compiled = compiled, .length = text->length};
    memcpy(memo->text, text->bytes, text->length);
    return compiled;
}

bool skep_check_length(SkepRow *row, uint64_t length) {
    if (length > (uint64_t)MAX_STRING_MIB << 20)
        return skep_fail(&row->error, SKEP_ERROR_LIMIT, "A function's result is longer than %d MiB",
                         MAX_STRING_MIB);
    if (row->made_bytes + length > (uint64_t)MAX_BATCH_MIB << 20)
        return skep_fail(&row->error, SKEP_ERROR_LIMIT,
                         "A function's results for one batch of rows are longer than %d MiB", MAX_BATCH_MIB);
    return true;
}

bool skep_row_grow(SkepRow *row, uint64_t length) {
    if (!skep_check_length(row, length))
        return false;
    row->space_bytes = MAX(length, MIN((size_t)row->call->n_rows * 32, SPACE_BLOCK_BYTES));
    row->space = skep_arena_buffer(row->call->arena, row->space_bytes);
    row->made_bytes += row->space_bytes;
    return true;
}

bool skep_return_copy(SkepRow *row, const void *bytes, size_t length) {
    char *space = skep_return_space(row, length);
    if (space && length > 0)
        memcpy(space, bytes, length);
    return space != NULL;
}

bool skep_return_text(SkepRow *row) {
    return skep_return_copy(row, row->text->str, row->text->len);
}

SKEP_INLINE void load_value(SkepValue *value, const SkepVector *vector, uint32_t i) {
    value->is_null = vector->valid && !skep_bit_get(vector->valid, i);
    if (vector->phys == SKEP_PHYS_STRING) {
        const SkepString *string = (const SkepString *)vector->data + i;
        /* Without a branch, which a mix of short and long strings would often mispredict. */
        value->bytes = (const char *[]){string->inline_bytes,
                                        string->pointer}[string->length > SKEP_STRING_INLINE_BYTES];
        value->length = string->length;
    } else if (vector->phys == SKEP_PHYS_F64) {
        value->real = ((const double *)vector->data)[i];
    } else if (skep_phys_is_integer(vector->phys)) {
        value->integer = skep_load_wide(vector->data, vector->phys, i);
    }
}

SKEP_INLINE void store_value(const SkepVector *vector, uint32_t i, const SkepValue *value) {
    if (vector->phys == SKEP_PHYS_STRING)
        ((SkepString *)vector->data)[i] = skep_string(value->bytes, value->length);
    else if (vector->phys == SKEP_PHYS_F64)
        ((double *)vector->data)[i] = value->real;
    else if (vector->phys == SKEP_PHYS_I128)
        ((SkepInt128 *)vector->data)[i] = value->integer;
    else
        skep_store(vector->data, vector->phys, i, (int64_t)value->integer);
}

const SkepVector *skep_map_rows(const SkepCall *call, SkepRowFunction function, GError **error) {
    SkepVector *result = skep_vector_new(call->arena, call->result_type->phys, call->n_rows);
    size_t slot_bytes = skep_phys_size(result->phys);
    uint64_t *valid = NULL;
    result->valid = call->valid;
    SkepValue *args = skep_arena_new0(call->arena, SkepValue, call->n_args);
    for (uint32_t arg = 0; arg < call->n_args; arg++)
        if (!skep_stride(call->args[arg]))
            load_value(&args[arg], call->args[arg], 0);
    g_autoptr(GString) text = g_string_new(NULL);
    SkepRow row = {.call = call, .args = args, .text = text};
    for (uint32_t i = 0; i < call->n_rows; i++) {
        if (!call->valid || skep_bit_get(call->valid, i)) {
            for (uint32_t arg = 0; arg < call->n_args; arg++)
                if (skep_stride(call->args[arg]))
                    load_value(&args[arg], call->args[arg], i);
            if (text->len > 0)
                g_string_truncate(text, 0);
            if (function(&row)) {
                store_value(result, i, &row.result);
                continue;
            }
            if (row.error) {
                g_propagate_error(error, row.error);
                return NULL;
            }
            if (!valid)
                result->valid = valid = skep_bits_copy(call->arena, call->valid, call->n_rows);
            skep_bit_clear(valid, i);
        }
        memset((char *)result->data + i * slot_bytes, 0, slot_bytes);
    }
    return skep_vector_narrow(call->arena, result);
}

gunichar skep_next_character(const char **at, const char *end) {
    size_t n_bytes = (uint8_t) * *at < 0x80 ? 1 : skep_character_bytes(*at, end);
    gunichar character = **at ? g_utf8_get_char_validated(*at, (gssize)n_bytes) : 0;
    *at += n_bytes;
    return g_unichar_validate(character) ? character : 0xFFFD;
}
