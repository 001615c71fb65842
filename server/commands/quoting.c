/* Backticks and backslashes. */
#include "server/commands/quoting.h"

const char *skep_quote_name(const char *name, SkepArena *arena) {
    g_autoptr(GString) doubled = g_string_new(name);
    g_string_replace(doubled, "`", "``", 0);
    return skep_arena_printf(arena, "`%s`", doubled->str);
}

const char *skep_escape_text(const char *text, const char *also, SkepArena *arena) {
    static const char named[] = "\b\t\n\r\\", letters[] = "btnr\\";
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (; *text; text++) {
        const char *found = strchr(named, *text);
        if (found || strchr(also, *text))
            g_string_append_printf(escaped, "\\%c", found ? letters[found - named] : *text);
        else if (g_ascii_iscntrl(*text))
            g_string_append_printf(escaped, "\\u%04X", *text);
        else
            g_string_append_c(escaped, *text);
    }
    return skep_arena_strdup(arena, escaped->str);
}

const char *skep_quote_text(const char *text, SkepArena *arena) {
    return skep_arena_printf(arena, "'%s'", skep_escape_text(text, "'", arena));
}

void skep_append_type(GString *sql, const SkepType *type, SkepArena *arena) {
    if (!skep_type_is_nested(type)) {
        g_string_append(sql, type->name);
        return;
    }
    g_string_append_len(sql, type->name, (gssize)strcspn(type->name, "<"));
    for (uint32_t i = 0; i < type->n_children; i++) {
        g_string_append(sql, i == 0 ? "<" : type->kind == SKEP_TYPE_STRUCT ? ", " : ",");
        if (type->kind == SKEP_TYPE_STRUCT)
            g_string_append_printf(sql, "%s:", skep_quote_name(type->child_names[i], arena));
        skep_append_type(sql, type->children[i], arena);
    }
    g_string_append_c(sql, '>');
}
