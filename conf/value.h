/* A setting's value: its text, and what that text means for the setting's kind. Immutable, and shared between
 * the copies of a layer by counting references. */
#pragma once

#include "conf/conf.h"

typedef struct {
    char *text;
    int64_t number; /* of a BOOL, an INT, BYTES, or a DURATION in milliseconds */
    char *choice;
    GTimeZone *time_zone;
} SkepSettingValue;

/* `setting` is NULL for a variable, or a key that is not in the registry. */
SkepSettingValue *skep_setting_value_parse(const SkepSetting *setting, const char *text, GError **error);
void skep_setting_value_unref(SkepSettingValue *value);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepSettingValue, skep_setting_value_unref)

bool skep_setting_value_equal(const SkepSetting *setting, const SkepSettingValue *a,
                              const SkepSettingValue *b);
