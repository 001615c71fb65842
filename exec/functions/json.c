/* get_json_object(). No tree is built: the scan that looks for the path's first step also checks the whole
 * text, and each later step scans only the value that the one before it found. */
#include "common/json.h"
#include "exec/functions/scalar.h"

enum { EVERY_INDEX = -1, NO_INDEX = -2 };

/* Finding values */

static SkepJson find_member(SkepJson object, const char *name, size_t length) {
    SkepJson found = {NULL, NULL};
    if (*object.start != '{')
        return found;
    SkepJsonWalk walk = skep_json_start_walk(object, 0);
    while (skep_json_next_item(&walk))
        if (skep_json_is_named(&walk, name, length))
            found = walk.value;
    return walk.at && found.start && *found.start != 'n' ? found : (SkepJson){NULL, NULL};
}

/* Paths */

/* By name if it has one, or else by index. */
typedef struct {
    const char *name;
    size_t length;
    int64_t index;
    bool follows_index;
} Step;

typedef struct {
    char *text;
    bool is_valid, starts_at_array;
    GArray *steps;
    GArray *found, *next; /* of SkepJson: working space for a step that yields several */
} Path;

static void free_path(void *data) {
    Path *path = data;
    g_array_unref(path->steps);
    g_array_unref(path->found);
    g_array_unref(path->next);
    g_free(path->text);
    g_free(path);
}

/* Hive takes the name that starts each part and the indexes anywhere in it, and ignores the rest. */
static void *compile_path(const char *text, size_t length, GError **error G_GNUC_UNUSED) {
    Path *path = g_new(Path, 1);
    *path = (Path){.text = g_strndup(text, length),
                   .steps = g_array_new(false, false, sizeof(Step)),
                   .found = g_array_new(false, false, sizeof(SkepJson)),
                   .next = g_array_new(false, false, sizeof(SkepJson))};
    const char *at = path->text;
    path->is_valid = *at == '$' && (at[1] == 0 || at[1] == '.' || at[1] == '[');
    path->starts_at_array = g_str_has_prefix(at, "$[") || g_str_has_prefix(at, "$.[");
    for (bool follows_index = false; path->is_valid && *++at;) {
        Step step = {.index = NO_INDEX, .follows_index = follows_index};
        if (*at == '.' && (at != path->text + 1 || at[1] != '[')) {
            step.name = at + 1;
            step.length = strspn(step.name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-: \t\n\r");
            path->is_valid = step.length > 0;
        } else if (g_str_has_prefix(at, "[*]")) {
            step.index = EVERY_INDEX;
        } else if (*at == '[' && g_ascii_isdigit(at[1]) && at[1 + strspn(at + 1, G_CSET_DIGITS)] == ']') {
            step.index = g_ascii_strtoll(at + 1, NULL, 10);
        } else {
            continue;
        }
        follows_index = !step.name;
        g_array_append_val(path->steps, step);
    }
    return path;
}

static void add_elements(GArray *out, SkepJson array, int64_t index) {
    if (*array.start != '[')
        return;
    SkepJsonWalk walk = skep_json_start_walk(array, 0);
    for (int64_t i = 0; skep_json_next_item(&walk); i++)
        if (index == EVERY_INDEX || index == i)
            g_array_append_val(out, walk.value);
}

/* Takes a step from the values in `path->found`, which stand for an array of them if `*is_list`. */
static void take_step(Path *path, const Step *step, bool *is_list) {
    GArray *from = path->found, *to = g_array_set_size(path->next, 0);
    const SkepJson *values = (const SkepJson *)from->data;
    if (step->name && !*is_list && *values->start == '[') {
        SkepJson array = *values;
        add_elements(g_array_set_size(from, 0), array, EVERY_INDEX);
        values = (const SkepJson *)from->data;
        *is_list = true;
    }
    for (guint i = 0; i < from->len; i++) {
        SkepJson value = step->name ? find_member(values[i], step->name, step->length) : values[i];
        if (step->name && value.start && *is_list && *value.start == '[')
            add_elements(to, value, EVERY_INDEX);
        else if (!step->name && (step->follows_index || !*is_list))
            add_elements(to, value, step->index);
        else if (step->name ? value.start != NULL : step->index == EVERY_INDEX || step->index == i)
            g_array_append_val(to, value);
    }
    if (!step->name)
        *is_list = to->len > 1;
    path->found = to;
    path->next = from;
}

static Path *path_of(const SkepCall *call, const SkepValue *text) {
    static const SkepCompiler compiler = {compile_path, free_path};
    return skep_compiled(call, text, &compiler, NULL);
}

/* Takes the steps from number `i` on. */
static bool follow(SkepRow *row, Path *path, SkepJson value, guint i) {
    const Step *steps = (const Step *)path->steps->data;
    guint n_steps = path->steps->len;
    for (; i < n_steps && steps[i].name && *value.start == '{'; i++)
        if ((value = find_member(value, steps[i].name, steps[i].length)).start == NULL)
            return false;
    bool is_list = false;
    if (i < n_steps) {
        g_array_append_val(g_array_set_size(path->found, 0), value);
        for (; i < n_steps && path->found->len > 0; i++)
            take_step(path, &steps[i], &is_list);
        if (path->found->len == 0)
            return false;
        value = g_array_index(path->found, SkepJson, 0);
    }
    if (is_list) {
        for (i = 0; i < path->found->len; i++)
            skep_json_append(g_string_append_c(row->text, i > 0 ? ',' : '['),
                             g_array_index(path->found, SkepJson, i));
        g_string_append_c(row->text, ']');
        return skep_return_text(row);
    }
    if (*value.start == 'n')
        return false;
    SkepJson shown = skep_json_contents(value, row->text);
    return shown.start ? skep_return_slice(row, shown.start, shown.end - shown.start) : skep_return_text(row);
}

/* NULL unless the path starts with a name. */
static const Step *first_name(const Path *path) {
    const Step *step = (const Step *)path->steps->data;
    return path->is_valid && !path->starts_at_array && path->steps->len > 0 && step->name ? step : NULL;
}

SKEP_ROW_FUNCTION(get_json_object) {
    Path *path = path_of(row->call, &row->args[1]);
    SkepJson value = skep_json_document(&row->args[0]);
    if (!path->is_valid || !value.start || (path->starts_at_array && *value.start != '['))
        return false;
    if (path->steps->len > 0 && g_array_index(path->steps, Step, 0).name
            ? *value.start != '{'
            : (value.end = skep_json_skip_value(value.start, value.end, 0)) == NULL)
        return false;
    return follow(row, path, value, 0);
}

/* Its first argument is the member that the path starts at, or is empty. */
SKEP_ROW_FUNCTION(from_member) {
    const SkepValue *member = &row->args[0];
    return member->length > 0 && *member->bytes != 'n' &&
           follow(row, path_of(row->call, &row->args[1]),
                  (SkepJson){member->bytes, member->bytes + member->length}, 1);
}

typedef struct {
    const Step *step;
    SkepVector *members;
} Wanted;

static void find_members(const SkepVector *texts, const Wanted *wanted, uint32_t n_wanted) {
    for (uint32_t row = 0; row < texts->n_rows; row++) {
        const SkepString *text = (const SkepString *)texts->data + row;
        SkepJson object =
            skep_json_document(&(SkepValue){.bytes = skep_string_bytes(text), .length = text->length});
        if (!object.start || *object.start != '{')
            continue;
        SkepJsonWalk walk = skep_json_start_walk(object, 0);
        while (skep_json_next_item(&walk))
            for (uint32_t i = 0; i < n_wanted; i++)
                if (skep_json_is_named(&walk, wanted[i].step->name, wanted[i].step->length))
                    ((SkepString *)wanted[i].members->data)[row] =
                        skep_string(walk.value.start, (uint32_t)(walk.value.end - walk.value.start));
        for (uint32_t i = 0; !walk.at && i < n_wanted; i++)
            ((SkepString *)wanted[i].members->data)[row] = (SkepString){0};
    }
}

/* One scan of each text finds the members that all the paths start at. */
static bool run_together(const SkepCall *calls, uint32_t n_calls, const SkepVector **results,
                         GError **error) {
    SkepArena *arena = calls->arena;
    Wanted *wanted = skep_arena_new0(arena, Wanted, n_calls);
    uint32_t n_wanted = 0;
    for (uint32_t i = 0; i < n_calls; i++) {
        SkepValue text = skep_vector_value(calls[i].args[1], 0);
        const Step *step = first_name(path_of(&calls[i], &text));
        results[i] = NULL;
        if (!step)
            continue;
        SkepVector *members = skep_vector_new(arena, SKEP_PHYS_STRING, calls->n_rows);
        memset(members->data, 0, calls->n_rows * sizeof(SkepString));
        wanted[n_wanted++] = (Wanted){step, members};
        results[i] = members;
    }
    if (n_wanted > 0)
        find_members(calls->args[0], wanted, n_wanted);
    for (uint32_t i = 0; i < n_calls; i++) {
        SkepCall call = calls[i];
        call.args = (const SkepVector *[]){results[i] ? results[i] : call.args[0], call.args[1]};
        results[i] = (results[i] ? run_from_member : run_get_json_object)(&call, error);
        if (!results[i])
            return false;
    }
    return true;
}

// clang-format off
const SkepFunction skep_json_functions[] = {
    {.name = "get_json_object", .flags = SKEP_STRICT, .run = run_get_json_object, .run_together = run_together,
     .usage = "get_json_object(string json, string path) -> string",
     .summary = "The value at a path made of $, .name, [index] and [*]. NULL if the JSON is malformed.",
     .example = "get_json_object('{\"a\": [{\"b\": 1}, {\"b\": 2}]}', '$.a[1].b')", .result = "2"},
    {0}};
// clang-format on
