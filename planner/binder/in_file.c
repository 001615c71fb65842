/* in_file(): the file is read as the statement is bound, and its lines become an IN list. */
#include "planner/binder/binding.h"
#include "storage/fs/fs.h"
#include "storage/fs/relative.h"

#define MAX_FILE_BYTES ((uint64_t)16 << 20)
#define MAX_LINES 1000000
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* It ends with a NUL. */
static const char *read_file(SkepArena *arena, const char *path, size_t *n_bytes, GError **error) {
    SkepFileKind kind;
    SkepFileStatus status;
    if (!skep_fs_stat(path, &kind, &status, error))
        return NULL;
    if (kind != SKEP_FS_FILE) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "in_file: %s does not exist, or is not a file", path);
        return NULL;
    }
    if (status.size > MAX_FILE_BYTES) {
        skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS,
                       "in_file: %s is over %lu MiB; load it into a table and use IN (SELECT ...)", path,
                       MAX_FILE_BYTES >> 20);
        return NULL;
    }
    *n_bytes = status.size;
    char *text = skep_arena_alloc(arena, status.size + SKEP_PADDING_BYTES);
    g_autoptr(SkepInput) input = skep_input_open(&status, error);
    return input && skep_input_read(input, 0, text, status.size, error) ? text : NULL;
}

static void add_lines(SkepBinder *binder, SkepExprList *list, const char *at, const char *end) {
    at += g_str_has_prefix(at, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (at < end && list->n <= MAX_LINES + 1) {
        const char *start = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        SkepValue line = {.bytes = start, .length = (uint32_t)(at - start)};
        add_expr(binder, list, skep_expr_constant(binder->arena, skep_type(SKEP_TYPE_STRING), line));
        at += 1 + (at[0] == '\r' && at[1] == '\n');
    }
}

const SkepExpr *skep_binder_in_file(SkepBinder *binder, SkepExprList args, SkepPos pos) {
    const SkepExpr *subject = args.items[0], *name = args.items[1];
    if ((!skep_type_is_text(subject->type) && subject->type->kind != SKEP_TYPE_VOID) ||
        name->kind != SKEP_EXPR_CONSTANT || !skep_type_is_text(name->type) || name->value.is_null) {
        skep_binder_fail(binder, SKEP_ERROR_ARGUMENT_TYPE, pos,
                         "Argument type mismatch: in_file takes text, and a constant path");
        return no_expr(binder);
    }
    GError *error = NULL;
    size_t n_bytes = 0;
    const char *typed = skep_arena_strndup(binder->arena, name->value.bytes, name->value.length);
    /* Whoever reads a view must not choose the file that filters it. */
    const char *location =
        binder->view ? typed : skep_anchor_local(binder->context->conf, typed, binder->arena);
    const char *path = skep_fs_path(location, binder->arena, &error);
    SkepBindGuard *guard = binder->context->guard;
    if (path && guard)
        path = guard->may_read_file(guard, binder->view, path, &error);
    const char *text = path ? read_file(binder->arena, path, &n_bytes, &error) : NULL;
    if (!text) {
        skep_binder_adopt(binder, error, pos);
        return no_expr(binder);
    }
    skep_arena_append(binder->arena, binder->context->files, binder->context->n_files, path);
    binder->context->is_unrepeatable = true;
    SkepExprList list = {0};
    add_expr(binder, &list, skep_binder_convert(binder, subject, skep_type(SKEP_TYPE_STRING)));
    add_lines(binder, &list, text, text + n_bytes);
    if (list.n > MAX_LINES + 1)
        skep_binder_fail(binder, SKEP_ERROR_LIMIT, pos, "in_file: %s has over %d lines", path, MAX_LINES);
    skep_binder_spend(binder, list.n + n_bytes / 16);
    if (list.n > 1)
        return skep_binder_logic(binder, SKEP_EXPR_IN, list);
    /* False, or NULL for a NULL. */
    return skep_binder_compare(binder, SKEP_AST_LT, list.items[0], skep_binder_string(binder, ""), pos);
}
