/* docs/functions.md is printed from the registries. With SKEP_WRITE_DOCS set, this test rewrites it. */
#include "exec/functions/aggregate.h"
#include "exec/functions/function.h"
#include "exec/functions/table_function.h"
#include "exec/functions/window.h"
#include "tests/unit/unit.h"

#define MANUAL_PATH SKEP_DOCS "/functions.md"

static const char introduction[] =
    "# Functions\n"
    "\n"
    "Types and answers are those of Hive 4.1. Most functions give NULL when an argument is NULL. Text is\n"
    "accepted for a number or a date, and is NULL if it does not read as one. Brackets mark optional\n"
    "arguments. Comparisons and conditionals are in [sql.md](sql.md).\n"
    "\n"
    "`SKEP_WRITE_DOCS=1 build/exec_function_manual` prints this page from the tables in `exec/functions/`.\n";

static void append_heading(GString *page, const char *title) {
    g_string_append_printf(
        page, "\n## %s\n\n| Function | Usage | Meaning | Example | Result |\n|---|---|---|---|---|\n", title);
}

static void append_row(GString *page, const char *const cells[5]) {
    for (int i = 0; i < 5; i++) {
        CU_ASSERT_PTR_NOT_NULL(cells[i]);
        g_autoptr(GString) cell = g_string_new(cells[i]);
        g_string_replace(cell, "|", "\\|", 0);
        g_string_append_printf(page, i == 2 ? "| %s " : "| `%s` ", cell->str);
    }
    g_string_append(page, "|\n");
}

/* Each kind of function has these fields. */
#define APPEND_ROW(page, f)                                                                                  \
    append_row(page, (const char *[]){(f).name, (f).usage, (f).summary, (f).example, (f).result})

static void manual_is_current(void) {
    g_autoptr(GString) page = g_string_new(introduction);
    size_t n;
    append_heading(page, "Scalar functions");
    const SkepFunction *const *scalars = skep_function_list(&n);
    for (size_t i = 0; i < n; i++) {
        CU_ASSERT(i == 0 || strcmp(scalars[i - 1]->name, scalars[i]->name) < 0);
        APPEND_ROW(page, *scalars[i]);
    }
    append_heading(page, "Aggregates");
    const SkepAggregateFunction *const *aggregates = skep_aggregate_list(&n);
    for (size_t i = 0; i < n; i++)
        APPEND_ROW(page, *aggregates[i]);
    append_heading(page, "Window functions");
    const SkepWindowFunction *windows = skep_window_function_list(&n);
    for (size_t i = 0; i < n; i++)
        APPEND_ROW(page, windows[i]);
    append_heading(page, "Table functions");
    const SkepTableFunction *tables = skep_table_function_list(&n);
    for (size_t i = 0; i < n; i++)
        APPEND_ROW(page, tables[i]);
    if (g_getenv("SKEP_WRITE_DOCS"))
        CU_ASSERT(g_file_set_contents(MANUAL_PATH, page->str, -1, NULL));
    g_autofree char *written = NULL;
    CU_ASSERT(g_file_get_contents(MANUAL_PATH, &written, NULL, NULL) && strcmp(written, page->str) == 0);
}

SKEP_UNIT_MAIN(SKEP_TEST(manual_is_current))
