/* Reading JSON text in place. As in Hive, a string may hold raw control characters and any escape, text after
 * the value is ignored, and of two members with one name the last counts. The text must be padded. */
#pragma once

#include "common/vector.h"

/* Appends an object's member as get_json_object() shows it. False if it is absent or null, or if the text is
 * not an object. */
bool skep_json_member(const SkepValue *json, const SkepValue *name, GString *out);
