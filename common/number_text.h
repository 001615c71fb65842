/* A number's text read exactly, for a caller that has no type to round it to. */
#pragma once

#include "common/decimal.h"

/* Sign, digits, point and exponent, between blanks. It keeps the first 38 significant digits, and its scale
 * may be any number. */
bool skep_parse_number(const char *text, size_t length, SkepDecimal *number);
