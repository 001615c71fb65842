/* Splices what the binder found into the user's own text, which otherwise stays as it is. */
#include "server/commands/view_text.h"
#include "planner/parser/lexer.h"
#include "planner/parser/parser.h"
#include "server/commands/quoting.h"

static SkepBindContext fresh_context(const SkepBindContext *like) {
    return (SkepBindContext){.arena = like->arena,
                             .catalog = like->catalog,
                             .conf = like->conf,
                             .environment = like->environment,
                             .macros = like->macros,
                             .host = like->host};
}

static const SkepBoundQuery *bind_text(SkepBindContext *context, const char *text, GError **error) {
    const SkepAstQuery *query = skep_parse_query(context->arena, text, error);
    return query ? skep_bind_query(context, query, error) : NULL;
}

/* A shorthand starts with its place, so these may be either. */
static int compare_places(const void *a, const void *b) {
    const SkepPos *x = a, *y = b;
    return x->line != y->line ? (x->line > y->line) - (x->line < y->line)
                              : (x->column > y->column) - (x->column < y->column);
}

/* A subquery may give two columns one name, and then only a star can select them. */
static bool can_spell(const SkepShorthand *star) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < star->n_columns; i++)
        if (!g_hash_table_add(seen, g_strconcat(star->columns[i].name, "\n", star->columns[i].table, NULL)))
            return false;
    return true;
}

static void append_columns(GString *text, const SkepShorthand *star, SkepArena *arena) {
    for (uint32_t i = 0; i < star->n_columns; i++) {
        g_string_append(text, i ? ", " : "");
        if (star->columns[i].table)
            g_string_append_printf(text, "%s.", skep_quote_name(star->columns[i].table, arena));
        g_string_append(text, skep_quote_name(star->columns[i].name, arena));
    }
}

static const char *splice(const SkepBindContext *context, const char *source, bool spells_stars) {
    g_autoptr(GArray) tokens = skep_lex(context->arena, source, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t copied = 0;
    for (const SkepToken *token = (SkepToken *)tokens->data; token->kind != SKEP_TOKEN_END; token++) {
        const SkepShorthand *found =
            bsearch(&token->pos, context->shorthands, context->n_shorthands, sizeof *found, compare_places);
        if (!found || (found->n_columns && !(spells_stars && can_spell(found))))
            continue;
        g_string_append_len(text, source + copied, token->start - copied);
        copied = token->start;
        if (!found->n_columns) {
            g_string_append_printf(text, "%s.",
                                   skep_quote_name(context->environment->database, context->arena));
            continue;
        }
        append_columns(text, found, context->arena);
        /* Past any table's name, to the star or the pattern. */
        while (token[1].kind == SKEP_TOKEN_SYMBOL && *token[1].text == '.')
            token += 2;
        copied = token->end;
    }
    return skep_arena_printf(context->arena, "%s%s", text->str, source + copied);
}

static bool binds_alike(const SkepBindContext *like, const char *text, const SkepBoundQuery *original) {
    SkepBindContext context = fresh_context(like);
    const SkepBoundQuery *query = bind_text(&context, text, NULL);
    return query && query->n_columns == original->n_columns &&
           memcmp(query->types, original->types, query->n_columns * sizeof(void *)) == 0;
}

static const char *spell_out(const SkepBindContext *like, const char *source, GError **error) {
    SkepBindContext context = fresh_context(like);
    context.finds_shorthands = true;
    const SkepBoundQuery *original = bind_text(&context, source, error);
    if (!original || !context.n_shorthands)
        return original ? source : NULL;
    qsort(context.shorthands, context.n_shorthands, sizeof *context.shorthands, compare_places);
    /* An unnamed column after a star is known by its place in the list, _c1, which spelling the star changes.
     */
    const char *text = splice(&context, source, true);
    return binds_alike(like, text, original) ? text : splice(&context, source, false);
}

const char *skep_view_text_expand(const SkepBindContext *context, const SkepStatement *create,
                                  GError **error) {
    SkepArena *arena = context->arena;
    const SkepAstColumns *columns = &create->create.columns;
    const char *query = spell_out(context, create->text, error);
    if (!query || !columns->n)
        return query;
    SkepBindContext fresh = fresh_context(context);
    const SkepBoundQuery *inner = bind_text(&fresh, query, error);
    if (!inner)
        return NULL;
    g_autoptr(GString) renamed = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < columns->n; i++) {
        const char *name = skep_quote_name(columns->items[i].name.text, arena);
        g_string_append_printf(renamed, "%s%s AS %s", i ? ", " : "", skep_quote_name(inner->names[i], arena),
                               name);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    const char *view = skep_quote_name(create->table.name.text, arena);
    const char *text = skep_arena_printf(arena, "SELECT %s FROM (%s) %s", renamed->str, query, view);
    /* That is Hive's form. Columns that their names do not tell apart can only be renamed by position. */
    return binds_alike(context, text, inner)
               ? text
               : skep_arena_printf(arena, "WITH %s (%s) AS (%s) SELECT * FROM %s", view, names->str, query,
                                   view);
}
