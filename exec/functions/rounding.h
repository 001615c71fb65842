/* trunc() is for both dates and numbers. This is its numeric half. */
#pragma once

#include "exec/functions/scalar.h"

bool skep_resolve_trunc_number(SkepSignature *signature, GError **error);
bool skep_trunc_number(SkepRow *row);
