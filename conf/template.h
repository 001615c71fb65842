/* The hive-site.xml that skep ships, printed from the registry. */
#pragma once

/* Every setting that can be changed, with an empty value, which leaves the default. The caller frees it. */
char *skep_settings_template(void);
