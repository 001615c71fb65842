/* Reading JSON text in place. As in Hive, a string may hold raw control characters and any escape, text after
 * the value is ignored, and of two members with one name the last counts. The text must be padded. */
#pragma once

#include "common/vector.h"

/* The text of a member, whose name has its quotes, or of an element, whose name is empty. */
typedef struct {
    SkepValue name, value;
} SkepJsonItem;

/* Replaces `items` with those of an object or array. False if the text is neither, or is malformed. */
bool skep_json_items(const SkepValue *json, GArray *items);
/* An item's name or value as get_json_object() shows it. It may borrow from the text. */
SkepValue skep_json_show(const SkepValue *item, GString *scratch, SkepArena *arena);
