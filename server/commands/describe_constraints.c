/* Labels, padding and blank rows are those of HiveServer2, which has a form for each kind of constraint. */
#include "server/commands/describe_constraints.h"

static const char *const headings[] = {"Primary Key",          "Foreign Keys",        "Unique Constraints",
                                       "Not Null Constraints", "Default Constraints", "Check Constraints"};

static const char *column_name(SkepNameList columns, uint32_t i) {
    return i < columns.n_names ? columns.names[i] : "null";
}

static uint32_t n_lines(const SkepConstraint *constraint) {
    return MAX(constraint->columns.n_names, 1);
}

static bool starts_kind(const SkepTable *table, uint32_t i) {
    return i == 0 || table->constraints[i].kind != table->constraints[i - 1].kind;
}

static const char *cell(const char *label, const char *value, SkepArena *arena) {
    return skep_arena_printf(arena, "%-20s", skep_arena_printf(arena, "%s%s", label, value ? value : "null"));
}

static void add_fact(SkepResult *result, const char *label, const char *value, SkepArena *arena) {
    skep_result_add_text(result, cell(label, "", arena), cell("", value, arena), NULL);
}

static void add_column(SkepResult *result, const SkepConstraint *constraint, uint32_t i, SkepArena *arena) {
    const char *name = column_name(constraint->columns, i), *column = cell("Column Name:", name, arena);
    const char *sequence = cell("Key Sequence:", skep_arena_printf(arena, "%u", i + 1), arena);
    switch (constraint->kind) {
    case SKEP_CONSTRAINT_FOREIGN_KEY:
        skep_result_add_text(result,
                             skep_arena_printf(arena, "Parent Column Name:%s.%s.%s",
                                               constraint->parent_database, constraint->parent_table,
                                               column_name(constraint->parent_columns, i)),
                             column, sequence);
        break;
    case SKEP_CONSTRAINT_UNIQUE:
        skep_result_add_text(result, column, sequence, NULL);
        break;
    case SKEP_CONSTRAINT_DEFAULT:
        skep_result_add_text(result, column, cell("Default Value:", constraint->expression, arena), NULL);
        break;
    case SKEP_CONSTRAINT_CHECK:
        skep_result_add_text(result, column, cell("Check Value:", constraint->expression, arena), NULL);
        break;
    default:
        add_fact(result, "Column Name:", name, arena);
    }
}

static void add_heading(SkepResult *result, const char *heading, SkepArena *arena) {
    skep_result_add_text(result, "", NULL, NULL);
    skep_result_add_text(result, skep_arena_printf(arena, "# %s", heading), NULL, NULL);
}

void skep_describe_constraints(SkepResult *result, const SkepTable *table, SkepArena *arena) {
    if (table->n_constraints)
        add_heading(result, "Constraints", arena);
    for (uint32_t i = 0; i < table->n_constraints; i++) {
        const SkepConstraint *constraint = &table->constraints[i];
        if (starts_kind(table, i)) {
            add_heading(result, headings[constraint->kind], arena);
            add_fact(result, "Table:", skep_arena_printf(arena, "%s.%s", table->database, table->name),
                     arena);
        }
        add_fact(result, "Constraint Name:", constraint->name, arena);
        for (uint32_t k = 0; k < n_lines(constraint); k++)
            add_column(result, constraint, k, arena);
        if (constraint->kind != SKEP_CONSTRAINT_PRIMARY_KEY)
            skep_result_add_text(result, "", NULL, NULL);
    }
}

static void append_column(GString *text, const SkepConstraint *constraint, uint32_t i) {
    const char *name = column_name(constraint->columns, i);
    switch (constraint->kind) {
    case SKEP_CONSTRAINT_PRIMARY_KEY:
        g_string_append_printf(text, "%s%s", i ? "," : "", name);
        break;
    case SKEP_CONSTRAINT_FOREIGN_KEY:
        g_string_append_printf(text, ", (Parent Column Name: %s.%s.%s, Column Name: %s, Key Sequence: %u)",
                               constraint->parent_database, constraint->parent_table,
                               column_name(constraint->parent_columns, i), name, i + 1);
        break;
    case SKEP_CONSTRAINT_UNIQUE:
        g_string_append_printf(text, ", (Column Name: %s, Key Sequence: %u)", name, i + 1);
        break;
    case SKEP_CONSTRAINT_NOT_NULL:
        g_string_append_printf(text, ", Column Name: %s", name);
        break;
    default:
        g_string_append_printf(text, ", (Column Name: %s, %s: %s)", name,
                               constraint->kind == SKEP_CONSTRAINT_CHECK ? "Check Expression "
                                                                         : "Default Value",
                               constraint->expression);
    }
}

void skep_summarize_constraints(SkepResult *result, const SkepTable *table) {
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_first = true;
    for (uint32_t i = 0; i < table->n_constraints; i++) {
        const SkepConstraint *constraint = &table->constraints[i];
        bool is_primary = constraint->kind == SKEP_CONSTRAINT_PRIMARY_KEY;
        if (starts_kind(table, i))
            g_string_printf(text, "%s for %s.%s:[", headings[constraint->kind], table->database, table->name);
        if (!is_primary)
            g_string_append_printf(text, "%s {Constraint Name: %s", starts_kind(table, i) ? "" : ",",
                                   constraint->name);
        for (uint32_t k = 0; k < n_lines(constraint); k++)
            append_column(text, constraint, k);
        if (is_primary)
            g_string_append_printf(text, "], Constraint Name: %s", constraint->name);
        else
            g_string_append_c(text, '}');
        if (i + 1 < table->n_constraints && !starts_kind(table, i + 1))
            continue;
        g_string_append(text, is_primary ? "" : "]");
        skep_result_add_text(result, is_first ? "Constraints" : text->str, is_first ? text->str : NULL, NULL);
        is_first = false;
    }
}
