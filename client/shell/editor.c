/* libedit reads lines, the splitter says when they make a statement, and a whole statement is one entry of
 * the history. */
#include "client/shell/editor.h"

#include "client/shell/completion.h"
#include "client/shell/history.h"
#include "client/shell/interrupt.h"
#include "client/shell/printer.h"
#include "client/shell/terminal.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <wchar.h>

#define MAX_LISTED 200

typedef struct {
    SkepShell *shell;
    EditLine *line;
    History *history;
    SkepCompleter *completer;
    SkepSplitter splitter;
    GString *prompt;
    GString *entry; /* the lines of the statement so far */
} Editor;

static Editor *editor_of(EditLine *line) {
    Editor *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static bool is_midway(const SkepSplitter *splitter) {
    return splitter->statement || splitter->quote;
}

static char *prompt(EditLine *line) {
    Editor *editor = editor_of(line);
    GString *text = g_string_assign(editor->prompt, "skep:");
    skep_append_visible(text, skep_text_of(editor->shell->database), false);
    if (is_midway(&editor->splitter)) {
        int width = (int)skep_text_width(skep_text_of(text->str));
        g_string_printf(text, "%*c", width, editor->splitter.quote ? editor->splitter.quote : '.');
    }
    return g_string_append(text, "> ")->str;
}

/* libedit's own reader misses a Ctrl-C that comes between two keys. */
static bool await_key(void) {
    sigset_t interrupt, usual;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &usual);
    while (!skep_interrupts_pending() &&
           ppoll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, NULL, &usual) < 0 &&
           errno == EINTR)
        continue;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return !skep_interrupts_pending();
}

static int read_key(EditLine *line G_GNUC_UNUSED, wchar_t *key) {
    mbstate_t state = {0};
    for (char byte;;) {
        if (!await_key() || TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) != 1) {
            *key = L'\0';
            return -1;
        }
        size_t length = mbrtowc(key, &byte, 1, &state);
        if (length == (size_t)-1)
            *key = L'\uFFFD';
        if (length != (size_t)-2)
            return 1;
    }
}

static void list_words(const GPtrArray *words) {
    guint n_listed = MIN(words->len, MAX_LISTED);
    size_t width = 0;
    for (guint i = 0; i < n_listed; i++)
        width = MAX(width, skep_text_width(skep_text_of(words->pdata[i])) + 2);
    size_t n_across = MAX((size_t)skep_terminal_width(STDIN_FILENO) / MAX(width, 1), 1);
    for (guint i = 0; i < n_listed; i++) {
        const char *word = words->pdata[i];
        fprintf(stderr, "%s%s%*s", i % n_across ? "" : "\n", word,
                (int)(width - skep_text_width(skep_text_of(word))), "");
    }
    if (n_listed < words->len)
        fprintf(stderr, "\nand %u more", words->len - n_listed);
    fputc('\n', stderr);
}

/* The words are sorted, so the first and the last differ most. */
static char *shared_start(const GPtrArray *words) {
    const char *first = words->pdata[0], *last = words->pdata[words->len - 1], *end = NULL;
    size_t length = 0;
    while (first[length] && g_ascii_tolower(first[length]) == g_ascii_tolower(last[length]))
        length++;
    g_utf8_validate_len(first, length, &end);
    return g_strndup(first, end - first);
}

static unsigned char complete(EditLine *line, int key G_GNUC_UNUSED) {
    Editor *editor = editor_of(line);
    const LineInfo *typed = el_line(line);
    g_autoptr(GString) text = g_string_new(editor->entry->str);
    g_string_append_len(text, typed->buffer, typed->lastchar - typed->buffer);
    size_t cursor = editor->entry->len + (size_t)(typed->cursor - typed->buffer), n_typed = 0;
    /* A tab that indents, or that was pasted, is only a tab. */
    if (strspn(text->str + editor->entry->len, " \t") >= cursor - editor->entry->len ||
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
        return el_insertstr(line, "\t") == 0 ? CC_REFRESH : CC_ERROR;

    g_autoptr(GPtrArray) words = skep_complete(editor->completer, text->str, cursor, &n_typed);
    if (words->len == 0)
        return CC_ERROR;
    g_autofree char *start = shared_start(words);
    if (words->len > 1 && strlen(start) <= n_typed) {
        list_words(words);
        return CC_REDISPLAY;
    }
    el_deletestr(line, (int)g_utf8_strlen(text->str + cursor - n_typed, (gssize)n_typed));
    el_insertstr(line, start);
    if (words->len == 1 && !g_str_has_suffix(start, "(") && !g_str_has_suffix(start, "."))
        el_insertstr(line, " ");
    return CC_REFRESH;
}

static void start(Editor *editor) {
    HistEvent event;
    setlocale(LC_CTYPE, "C.UTF-8"); /* in any other, libedit drops what is not ASCII */
    editor->history = history_init();
    history(editor->history, &event, H_SETSIZE, SKEP_HISTORY_ENTRIES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    g_auto(GStrv) entries = skep_history_load();
    for (GStrv entry = entries; *entry; entry++)
        history(editor->history, &event, H_ENTER, *entry);

    /* The prompt stays on the terminal when results go to a file. */
    EditLine *line = editor->line = el_init("skep", stdin, isatty(STDOUT_FILENO) ? stdout : stderr, stderr);
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SIGNAL, 1);
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_GETCFN, read_key);
    el_set(line, EL_HIST, history, editor->history);
    el_wset(line, EL_ADDFN, L"complete", L"Complete a word", complete); /* el_set() would leak these */
    el_set(line, EL_BIND, "^I", "complete", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(line, NULL);
}

/* Drops what is left of the statement, but for its place in the history. */
static void end_entry(Editor *editor) {
    if (*g_strstrip(editor->entry->str)) {
        history(editor->history, &(HistEvent){0}, H_ENTER, editor->entry->str);
        skep_history_add(editor->entry->str);
    }
    g_string_truncate(editor->entry, 0);
    skep_splitter_clear(&editor->splitter);
}

/* An entry from the history may be several lines. */
static void take_lines(Editor *editor, const char *text) {
    g_string_append(editor->entry, text);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    bool goes_on = true;
    for (GStrv line = lines; goes_on && *line && (line[1] || **line); line++)
        goes_on = skep_shell_run_line(editor->shell, &editor->splitter, *line, NULL);
    if (goes_on && is_midway(&editor->splitter))
        return;
    end_entry(editor);
    if (!goes_on && skep_client_is_broken(editor->shell->client))
        skep_say("!reconnect starts a new session.");
}

void skep_shell_converse(SkepShell *shell) {
    g_autoptr(GString) prompt_text = g_string_new(NULL), entry = g_string_new(NULL);
    Editor editor = {
        .shell = shell, .completer = skep_completer_new(shell), .prompt = prompt_text, .entry = entry};
    start(&editor);
    while (!shell->is_leaving) {
        skep_interrupts_forget();
        el_resize(editor.line);
        const char *text = el_gets(editor.line, &(int){0});
        if (skep_interrupts_pending()) {
            fputs("^C\n", stderr);
            end_entry(&editor);
        } else if (text) {
            take_lines(&editor, text);
        } else {
            fputc('\n', stderr);
            break;
        }
    }
    skep_interrupts_forget();
    skep_splitter_clear(&editor.splitter);
    skep_completer_free(editor.completer);
    el_end(editor.line);
    history_end(editor.history);
}
