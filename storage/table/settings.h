/* A property of a format or serde that is also a setting, such as the codec, defaults to the session's value.
 */
#pragma once

#include "conf/conf.h"
#include "storage/formats/format.h"

/* With `only_changed`, a setting that has its usual value is left out. The result is `layout` itself if
 * nothing is added. */
const SkepLayout *skep_layout_with_settings(const SkepLayout *layout, const SkepConf *conf, bool only_changed,
                                            SkepArena *arena);
