/* docs/functions.md is printed from the registry. With SKEP_WRITE_DOCS set, this test rewrites it. */
#include "exec/functions/function.h"
#include "tests/unit/unit.h"

static const char introduction[] = "# Scalar functions\n"
                                   "\n"
                                   "Types and answers are those of Hive 4.1. Most functions give NULL when "
                                   "an argument is NULL. Text is accepted\n"
                                   "for a number or a date, and is NULL if it does not read as one. Brackets "
                                   "mark optional arguments. Comparisons,\n"
                                   "conditionals and aggregates are in [sql.md](sql.md).\n"
                                   "\n"
                                   "This page is printed from the tables in `exec/functions/` by "
                                   "`SKEP_WRITE_DOCS=1 build/exec_function_manual`.\n"
                                   "\n"
                                   "| Function | Usage | Meaning | Example | Result |\n"
                                   "|---|---|---|---|---|\n";

static void append_cell(GString *page, const char *quote, const char *text) {
    g_autoptr(GString) cell = g_string_new(text);
    g_string_replace(cell, "|", "\\|", 0);
    g_string_append_printf(page, " %s%s%s |", quote, cell->str, quote);
}

static void manual_is_current(void) {
    g_autoptr(GString) page = g_string_new(introduction);
    size_t n_functions;
    const SkepFunction *const *functions = skep_function_list(&n_functions);
    for (size_t i = 0; i < n_functions; i++) {
        const SkepFunction *function = functions[i];
        CU_ASSERT_FATAL(function->usage && function->summary && function->example && function->result);
        CU_ASSERT(i == 0 || strcmp(functions[i - 1]->name, function->name) < 0);
        g_string_append_c(page, '|');
        append_cell(page, "`", function->name);
        append_cell(page, "`", function->usage);
        append_cell(page, "", function->summary);
        append_cell(page, "`", function->example);
        append_cell(page, "`", function->result);
        g_string_append_c(page, '\n');
    }
    g_autofree char *folder = g_path_get_dirname(__FILE__);
    g_autofree char *path = g_build_filename(folder, "../../docs/functions.md", NULL);
    if (g_getenv("SKEP_WRITE_DOCS"))
        CU_ASSERT(g_file_set_contents(path, page->str, -1, NULL));
    g_autofree char *written = NULL;
    CU_ASSERT(g_file_get_contents(path, &written, NULL, NULL) && strcmp(written, page->str) == 0);
}

SKEP_UNIT_MAIN(SKEP_TEST(manual_is_current))
