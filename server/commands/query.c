/* Compiling only binds, so that a mistake is reported at once; listing files, sampling them and optimizing
 * wait for execution, which can be cancelled. */
#include "server/commands/query.h"

#include "planner/explain.h"
#include "server/commands/query_analyze.h"
#include "server/commands/query_write.h"

#include <jansson.h>

struct SkepQueryCommand {
    SkepRunner runner;
    SkepExplainFlags explain;
    SkepResult *result;
    SkepQuery *query;
    SkepWritePlan *write; /* either may be NULL */
    SkepAnalysis *analysis;
};

bool skep_query_command_accepts(const SkepStatement *statement) {
    if (statement->kind == SKEP_STATEMENT_EXPLAIN)
        statement = statement->explained;
    return statement->kind == SKEP_STATEMENT_QUERY || statement->kind == SKEP_STATEMENT_INSERT ||
           statement->kind == SKEP_STATEMENT_CHANGE_ROWS || statement->kind == SKEP_STATEMENT_ANALYZE ||
           (statement->kind == SKEP_STATEMENT_CREATE_TABLE && statement->query);
}

static bool bind_select(SkepQueryCommand *command, const SkepStatement *statement, GError **error) {
    const SkepBoundQuery *bound = skep_bind_query(command->runner.context, statement->query, error);
    if (!bound)
        return false;
    command->query = bound->query;
    if (command->result)
        return true;
    SkepResultColumn *columns = skep_arena_new0(bound->query->arena, SkepResultColumn, bound->n_columns);
    for (uint32_t i = 0; i < bound->n_columns; i++)
        columns[i] = (SkepResultColumn){bound->labels[i], bound->types[i]};
    command->result = skep_result_new(bound->n_columns, columns);
    return true;
}

static bool bind_statement(SkepQueryCommand *command, const SkepStatement *statement, GError **error) {
    if (statement->kind == SKEP_STATEMENT_QUERY)
        return bind_select(command, statement, error);
    if (statement->kind == SKEP_STATEMENT_ANALYZE) {
        command->analysis = skep_analysis_bind(&command->runner, statement, error);
        command->query = command->analysis ? skep_analysis_query(command->analysis) : NULL;
    } else {
        command->write = skep_write_plan_bind(&command->runner, statement, error);
        command->query = command->write ? skep_write_plan_query(command->write) : NULL;
    }
    return command->query != NULL;
}

static bool bind_explain(SkepQueryCommand *command, const SkepStatement *statement, GError **error) {
    command->explain = statement->explain;
    command->runner.explains = true;
    command->runner.profiles = statement->explain & SKEP_EXPLAIN_ANALYZE;
    command->result = skep_result_new_text("Explain", NULL);
    return bind_statement(command, statement->explained, error);
}

SkepQueryCommand *skep_query_command_compile(SkepRequest *request, SkepBindContext *context,
                                             const SkepStatement *statement, GError **error) {
    SkepQueryCommand *command = g_new0(SkepQueryCommand, 1);
    command->runner = (SkepRunner){.request = request, .context = context};
    bool ok = statement->kind == SKEP_STATEMENT_EXPLAIN ? bind_explain(command, statement, error)
                                                        : bind_statement(command, statement, error);
    if (!ok)
        g_clear_pointer(&command, skep_query_command_free);
    return command;
}

SkepResult *skep_query_command_result(SkepQueryCommand *command) {
    return command->result;
}

/* Takes the lines that are indented by at least `min_indent`, each with those below it. */
static json_t *outline(char ***lines, size_t min_indent) {
    json_t *items = json_array();
    for (const char *line; (line = **lines);) {
        size_t indent = strspn(line, " ");
        if (*line && indent < min_indent)
            break;
        ++*lines;
        if (!*line)
            continue;
        g_autofree char *text = g_utf8_make_valid(line + indent, -1);
        json_array_append_new(items,
                              json_pack("{ss so}", "line", text, "children", outline(lines, indent + 1)));
    }
    return items;
}

void skep_add_explanation(SkepResult *result, const char *text, SkepExplainFlags flags) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    char **line = lines;
    if ((flags & SKEP_EXPLAIN_FORMATTED) && !(flags & SKEP_EXPLAIN_DEPENDENCY)) {
        json_auto_t *json = json_pack("{so}", "plan", outline(&line, 0));
        g_autofree char *formatted = json_dumps(json, JSON_COMPACT);
        skep_result_add_text(result, formatted);
    }
    for (; *line && (**line || line[1]); line++)
        skep_result_add_text(result, *line);
}

static bool explain(SkepQueryCommand *command, GError **error) {
    g_autoptr(GString) timings = g_string_new("");
    SkepRunner runner = command->runner;
    runner.timings = command->explain & SKEP_EXPLAIN_EXTENDED ? timings : NULL;

    g_autoptr(SkepRunResult) run = NULL;
    if (!skep_runner_optimize(&runner, command->query, error))
        return false;
    int64_t start_micros = g_get_monotonic_time();
    if (runner.profiles && !(run = skep_runner_run(&runner, command->query, error)))
        return false;
    double millis = (double)(g_get_monotonic_time() - start_micros) / G_TIME_SPAN_MILLISECOND;

    g_autoptr(GString) text = g_string_new("");
    if (command->explain & SKEP_EXPLAIN_DEPENDENCY)
        skep_explain_dependency(text, command->query);
    else
        skep_explain(text, command->query, run ? run->profile : NULL);
    if (run) {
        g_autofree char *peak = g_format_size_full(run->peak_memory_bytes, G_FORMAT_SIZE_IEC_UNITS);
        g_string_append_printf(text, "Execution: %.1f ms, tasks: %u, peak memory: %s\n", millis, run->n_tasks,
                               peak);
    }
    skep_add_explanation(command->result, g_string_append(text, timings->str)->str, command->explain);
    return true;
}

/* EXPLAIN ANALYZE runs a write into its staging folders and never commits it. */
static bool execute_explain(SkepQueryCommand *command, GError **error) {
    if (!command->write || !command->runner.profiles)
        return explain(command, error);
    bool ok = skep_write_plan_begin(&command->runner, command->write, error) && explain(command, error);
    skep_write_plan_end(command->write);
    return ok;
}

static bool execute_select(SkepQueryCommand *command, GError **error) {
    command->runner.may_reuse =
        skep_conf_bool(command->runner.request->conf, "hive.query.results.cache.enabled") &&
        !command->runner.context->is_unrepeatable;
    if (!skep_runner_optimize(&command->runner, command->query, error))
        return false;
    g_autoptr(SkepRunResult) run = skep_runner_run(&command->runner, command->query, error);
    for (uint32_t i = 0; run && i < run->n_files; i++)
        skep_result_add_file(command->result, g_steal_pointer(&run->files[i]));
    return run != NULL;
}

bool skep_query_command_execute(SkepQueryCommand *command, GError **error) {
    SkepRunner *runner = &command->runner;
    if (runner->explains)
        return execute_explain(command, error);
    skep_request_log(runner->request, SKEP_LOG_INFO, "Query ID = %s", runner->request->query_id);
    if (command->analysis)
        return skep_analysis_execute(runner, command->analysis, error);
    return command->write ? skep_write_plan_execute(runner, command->write, error)
                          : execute_select(command, error);
}

void skep_query_command_free(SkepQueryCommand *command) {
    if (command)
        g_clear_pointer(&command->result, skep_result_free);
    g_free(command);
}
