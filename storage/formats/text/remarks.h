/* Signs that a file is not what its table says, which Hive reads without a word. Each function gives a
 * constant for the query's log, or NULL. The text is padded. */
#pragma once

#include "storage/formats/text/framing.h"

/* Of the last line of a header. */
const char *skep_text_header_remark(const SkepLayout *layout, const SkepLineRules *rules, const char *line,
                                    size_t length);
/* Of the first lines of a block. */
const char *skep_text_remark(const SkepLayout *layout, const SkepLineRules *rules, const char *text,
                             size_t n_bytes);
/* Of the last line of a file, which comes without its line end. */
const char *skep_text_tail_remark(const SkepLayout *layout, const SkepLineRules *rules, const char *tail,
                                  size_t n_bytes);
