/* docs/functions.md is printed from the list behind SHOW FUNCTIONS. With SKEP_WRITE_DOCS set, this test
 * rewrites it. */
#include "exec/functions/function.h"
#include "planner/binder/builtins.h"
#include "tests/unit/unit.h"

#define MANUAL_PATH SKEP_DOCS "/functions.md"

static const char introduction[] =
    "# Functions\n"
    "\n"
    "Types and answers are those of Hive 4.1. Most functions give NULL when an argument is NULL. Text is\n"
    "accepted for a number or a date, and is NULL if it does not read as one. Brackets mark optional\n"
    "arguments. The rules for comparisons and conversions are in [sql.md](sql.md).\n"
    "\n"
    "`SKEP_WRITE_DOCS=1 build/planner_function_manual` prints this page from the list behind SHOW "
    "FUNCTIONS.\n";

static const char *const headings[] = {
    [SKEP_BUILTIN_SCALAR] = "Scalar functions",
    [SKEP_BUILTIN_AGGREGATE] = "Aggregates",
    [SKEP_BUILTIN_WINDOW] = "Window functions",
    [SKEP_BUILTIN_TABLE] = "Table functions",
    [SKEP_BUILTIN_FORM] = "Conditionals, comparisons and other forms",
};

static void append_row(GString *page, const SkepFunctionManual *function) {
    const char *cells[] = {function->name, function->usage, function->summary, function->example,
                           function->result};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        if (!cells[i]) {
            CU_ASSERT(i >= 3 && function->kind == SKEP_BUILTIN_FORM); /* some need a file or a table */
            g_string_append(page, "| ");
            continue;
        }
        g_autoptr(GString) cell = g_string_new(cells[i]);
        g_string_replace(cell, "|", "\\|", 0);
        g_string_append_printf(page, i == 2 ? "| %s " : "| `%s` ", cell->str);
    }
    g_string_append(page, "|\n");
}

static void manual_is_current(void) {
    g_autoptr(GString) page = g_string_new(introduction);
    for (size_t kind = 0; kind < G_N_ELEMENTS(headings); kind++) {
        g_string_append_printf(
            page, "\n## %s\n\n| Function | Usage | Meaning | Example | Result |\n|---|---|---|---|---|\n",
            headings[kind]);
        size_t n;
        for (const SkepFunctionManual *function = skep_builtins(&n); n--; function++)
            if (function->kind == kind)
                append_row(page, function);
    }
    if (g_getenv("SKEP_WRITE_DOCS"))
        CU_ASSERT(g_file_set_contents(MANUAL_PATH, page->str, -1, NULL));
    g_autofree char *written = NULL;
    CU_ASSERT(g_file_get_contents(MANUAL_PATH, &written, NULL, NULL) && strcmp(written, page->str) == 0);
}

static void scalar_names_are_sorted_and_distinct(void) {
    size_t n;
    const SkepFunction *const *scalars = skep_function_list(&n);
    for (size_t i = 1; i < n; i++)
        CU_ASSERT(strcmp(scalars[i - 1]->name, scalars[i]->name) < 0);
}

SKEP_UNIT_MAIN(SKEP_TEST(manual_is_current), SKEP_TEST(scalar_names_are_sorted_and_distinct))
