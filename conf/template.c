/* Defaults are only described, so that a site which keeps its file still gets those of a later release. */
#include "conf/template.h"

#include "conf/conf.h"

static void append_property(GString *xml, const SkepSetting *setting) {
    g_autoptr(GString) about = g_string_new(setting->summary);
    if (setting->choices)
        g_string_append_printf(about, " One of %s.", setting->choices);
    if (setting->unit)
        g_string_append_printf(about, " A bare number is in %s.", setting->unit);
    if (*setting->fallback)
        g_string_append_printf(about, " Default: %s", setting->fallback);
    g_autofree char *property = g_markup_printf_escaped("\n  <property>\n"
                                                        "    <name>%s</name>\n"
                                                        "    <value></value>\n"
                                                        "    <description>%s</description>\n"
                                                        "  </property>\n",
                                                        setting->key, about->str);
    g_string_append(xml, property);
}

char *skep_settings_template(void) {
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                                "<!-- skep's settings. An empty value leaves the default. Restart the server "
                                "after a change. -->\n"
                                "<configuration>\n");
    size_t n_settings;
    const SkepSetting *settings = skep_settings(&n_settings);
    for (size_t i = 0; i < n_settings; i++)
        if (!(settings[i].flags & (SKEP_SETTING_IGNORED | SKEP_SETTING_FIXED)))
            append_property(xml, &settings[i]);
    g_string_replace(xml, "&apos;", "'", 0);
    return g_string_free(g_string_append(xml, "</configuration>\n"), FALSE);
}
