/* An entry is one line, with C's escapes for its line ends, and is appended as soon as it is typed. */
#include "client/shell/history.h"

#include "conf/conf.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRIVATE_MODE (S_IRUSR | S_IWUSR)

static char *history_path(void) {
    return g_build_filename(g_get_home_dir(), ".skep_history", NULL);
}

GStrv skep_history_load(void) {
    g_autofree char *path = history_path(), *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : "", "\n", -1);
    guint n_lines = g_strv_length(lines), n_old = n_lines - MIN(n_lines, SKEP_HISTORY_ENTRIES);
    if (n_old > SKEP_HISTORY_ENTRIES) {
        g_autofree char *kept = g_strjoinv("\n", lines + n_old), *ended = g_strconcat(kept, "\n", NULL);
        g_file_set_contents_full(path, ended, -1, G_FILE_SET_CONTENTS_CONSISTENT, PRIVATE_MODE, NULL);
    }
    GStrv entries = g_strdupv(lines + n_old);
    for (GStrv entry = entries; *entry; entry++) {
        g_autofree char *escaped = *entry;
        *entry = g_strcompress(escaped);
    }
    return entries;
}

/* Words such as "key" and "token" are common in queries, and count only where something is being set. */
static bool may_hold_password(const char *entry) {
    return g_regex_match_simple("passw|secret|!con\\w*\\s+\\S+\\s+\\S+\\s+\\S", entry, G_REGEX_CASELESS, 0) ||
           (g_regex_match_simple("\\bset\\b|properties|!con", entry, G_REGEX_CASELESS, 0) &&
            skep_suggests_secret(entry));
}

void skep_history_add(const char *entry) {
    if (may_hold_password(entry))
        return;
    g_autoptr(GString) line = g_string_new(entry);
    g_string_replace(line, "\\", "\\\\", 0);
    g_string_replace(line, "\n", "\\n", 0);
    g_string_append_c(line, '\n');
    g_autofree char *path = history_path();
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, PRIVATE_MODE);
    if (file < 0)
        return;
    if (fchmod(file, PRIVATE_MODE) == 0)
        TEMP_FAILURE_RETRY(write(file, line->str, line->len));
    close(file);
}
