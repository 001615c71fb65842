/* Reads Hadoop's configuration files: <configuration><property><name/><value/></property>... */
#include "conf/conf.h"

#include <string.h>

typedef struct {
    GString *name, *value;
    int line;
} Property;

static void clear_property(void *data) {
    Property *property = data;
    g_string_free(property->name, TRUE);
    g_string_free(property->value, TRUE);
}

/* The part of the open property that an element or attribute called `part` holds, if any. */
static GString *property_part(GArray *properties, const char *part) {
    const Property *property = &g_array_index(properties, Property, properties->len - 1);
    if (strcmp(part, "name") == 0)
        return property->name;
    return strcmp(part, "value") == 0 ? property->value : NULL;
}

static void start_element(GMarkupParseContext *context, const char *element, const char **attributes,
                          const char **attribute_values, void *properties, GError **error) {
    Property property = {0};
    g_markup_parse_context_get_position(context, &property.line, NULL);
    bool is_root = !g_markup_parse_context_get_element_stack(context)->next;
    if ((is_root && strcmp(element, "configuration") != 0) || g_str_has_suffix(element, ":include"))
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "line %d: <%s> is not supported here",
                       property.line, element);
    if (strcmp(element, "property") != 0)
        return;
    property.name = g_string_new(NULL);
    property.value = g_string_new(NULL);
    g_array_append_val(properties, property);
    for (size_t i = 0; attributes[i]; i++) {
        GString *part = property_part(properties, attributes[i]);
        if (part)
            g_string_assign(part, attribute_values[i]);
    }
}

static void add_text(GMarkupParseContext *context, const char *text, gsize length, void *properties,
                     GError **error G_GNUC_UNUSED) {
    const GSList *elements = g_markup_parse_context_get_element_stack(context);
    if (!elements || !elements->next || strcmp(elements->next->data, "property") != 0)
        return;
    GString *part = property_part(properties, elements->data);
    if (part)
        g_string_append_len(part, text, (gssize)length);
}

static bool parse(const char *path, GArray *properties, GError **error) {
    static const GMarkupParser parser = {.start_element = start_element, .text = add_text};
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    g_autofree char *text = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &text, &length, error))
        return false;
    size_t start = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, properties, NULL);
    if (g_markup_parse_context_parse(context, text + start, (gssize)(length - start), error) &&
        g_markup_parse_context_end_parse(context, error))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

static gboolean add_variable(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data) {
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *value = g_getenv(parts[1]), *sign = parts[2];
    if (sign && (!value || (!*value && *sign == ':')))
        value = parts[3];
    g_string_append(out, value ? value : parts[0]);
    return FALSE;
}

/* Hadoop's ${env.NAME}, with a default after "-" if it is not set, or after ":-" if it is empty too. */
static char *expand_environment(const char *text) {
    g_autoptr(GRegex) reference = g_regex_new("\\$\\{env\\.(\\w+)(?:(:?-)([^}$]*))?\\}", 0, 0, NULL);
    return g_regex_replace_eval(reference, text, -1, 0, 0, add_variable, NULL, NULL);
}

static bool apply(SkepConf *conf, const Property *property, bool is_last_pass, GError **error) {
    const char *name = g_strstrip(property->name->str), *value = g_strstrip(property->value->str);
    if (!*name)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "a property has no name");
    /* As in Hadoop, an empty value leaves the default. References wait until all plain values are in. */
    if (!*value || (!is_last_pass && strstr(value, "${")))
        return true;
    g_autofree char *filled = expand_environment(value);
    g_autofree char *expanded = skep_conf_substitute(conf, filled, error);
    return expanded && (!*expanded || skep_conf_set(conf, name, expanded, error));
}

/* A cluster that has its own trash off has not asked for that of skep to be. */
static bool is_of_file_systems(const char *name) {
    return g_regex_match_simple("^\\s*(?!fs\\.trash\\.)(fs|dfs|hadoop)\\.", name, 0, 0);
}

static bool load(SkepConf *conf, const char *path, bool takes_all, GError **error) {
    g_autoptr(GArray) properties = g_array_new(FALSE, FALSE, sizeof(Property));
    g_array_set_clear_func(properties, clear_property);
    if (!parse(path, properties, error))
        return false;
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < properties->len; i++) {
            const Property *property = &g_array_index(properties, Property, i);
            if ((takes_all || is_of_file_systems(property->name->str)) &&
                !apply(conf, property, pass == 1, error)) {
                g_prefix_error(error, "%s: line %d: ", path, property->line);
                return false;
            }
        }
    }
    return true;
}

bool skep_conf_load_xml(SkepConf *conf, const char *path, GError **error) {
    return load(conf, path, true, error);
}

bool skep_conf_load_hadoop_xml(SkepConf *conf, const char *path, GError **error) {
    return load(conf, path, false, error);
}
