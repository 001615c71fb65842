/* The loop over fetches, and a value's text. */
#include "client/shell/printer.h"

#include "client/shell/terminal.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define FLUSH_BYTES ((size_t)64 << 10)

static SkepText view(const GString *text) {
    return (SkepText){text->str, text->len};
}

static SkepText escape_line_ends(GString *out, SkepText text) {
    for (const char *at = text.bytes; at < text.bytes + text.length; at++)
        skep_put(out, *at == '\n'   ? skep_text_of("\\n")
                      : *at == '\r' ? skep_text_of("\\r")
                                    : (SkepText){at, 1});
    return view(out);
}

static SkepText make_safe(SkepPrinter *printer, SkepText text) {
    if (printer->format->escapes_itself)
        return text;
    if (printer->terminal_width) {
        skep_append_visible(g_string_truncate(printer->escaped, 0), text, false);
        return view(printer->escaped);
    }
    return printer->preferences->escapes_line_ends
               ? escape_line_ends(g_string_truncate(printer->escaped, 0), text)
               : text;
}

SkepText skep_printer_cell(SkepPrinter *printer, const SkepSeries *columns, size_t column, size_t row) {
    const SkepSeries *series = &columns[column];
    if (skep_series_is_null(series, row))
        return printer->preferences->hides_nulls ? skep_text_of("") : skep_text_of("NULL");
    if (series->kind < SKEP_SERIES_TEXTS)
        return skep_series_text(series, row, printer->number);
    SkepText text = series->texts[row];
    /* JDBC gives every timestamp a fraction. */
    if (printer->headings[column].type == SKEP_HIVE_TIMESTAMP && !memchr(text.bytes, '.', text.length)) {
        skep_put(g_string_truncate(printer->rewritten, 0), text);
        text = view(g_string_append(printer->rewritten, ".0"));
    }
    return make_safe(printer, text);
}

static bool write_out(SkepText text, GError **error) {
    for (size_t n_done = 0; n_done < text.length;) {
        ssize_t n_written =
            TEMP_FAILURE_RETRY(write(STDOUT_FILENO, text.bytes + n_done, text.length - n_done));
        if (n_written < 0) {
            int fault = errno;
            g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(fault),
                        "Cannot write the output: %s", g_strerror(fault));
            return false;
        }
        n_done += (size_t)n_written;
    }
    return true;
}

bool skep_print_text(const char *text, GError **error) {
    return write_out(skep_text_of(text), error);
}

static bool flush(SkepPrinter *printer, GError **error) {
    bool is_written = write_out(view(printer->out), error);
    g_string_truncate(printer->out, 0);
    return is_written;
}

static void make_labels(SkepPrinter *printer) {
    for (size_t i = 0; i < printer->n_columns; i++) {
        GString *label = g_string_new(NULL);
        SkepText name = make_safe(printer, skep_text_of(printer->headings[i].name));
        (printer->format->label ? printer->format->label : skep_put)(label, name);
        g_ptr_array_add(printer->labels, g_string_free(label, FALSE));
    }
}

static bool print_fetches(SkepPrinter *printer, SkepJob *job, GError **error) {
    const SkepOutputFormat *format = printer->format;
    for (bool is_first = true;; is_first = false) {
        const SkepFetch *rows = skep_job_fetch(job, error);
        if (!rows)
            return false;
        if (format->measure)
            format->measure(printer, rows);
        if (is_first && format->begin)
            format->begin(printer);
        if (rows->n_rows == 0)
            break;
        for (size_t row = 0; row < rows->n_rows; row++) {
            format->row(printer, rows->columns, row);
            printer->n_rows++;
            if ((printer->out->len >= FLUSH_BYTES || row + 1 == rows->n_rows) && !flush(printer, error))
                return false;
        }
    }
    if (format->end)
        format->end(printer);
    return flush(printer, error);
}

bool skep_print_result(SkepJob *job, const SkepPreferences *preferences, uint64_t *n_rows, GError **error) {
    g_autoptr(GString) out = g_string_new(NULL), rewritten = g_string_new(NULL), escaped = g_string_new(NULL);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    SkepPrinter printer = {.preferences = preferences,
                           .format = preferences->format,
                           .terminal_width = skep_terminal_width(STDOUT_FILENO),
                           .out = out,
                           .labels = labels,
                           .rewritten = rewritten,
                           .escaped = escaped};
    if (!skep_job_headings(job, &printer.headings, &printer.n_columns, error))
        return false;
    printer.widths = g_new0(size_t, printer.n_columns);
    make_labels(&printer);
    bool is_printed = print_fetches(&printer, job, error);
    g_free(printer.widths);
    *n_rows = printer.n_rows;
    return is_printed;
}
