/* Whether one condition follows from others. A yes is certain, and a no is not. */
#pragma once

#include "planner/optimizer/rewrite.h"

/* Whether `conclusion` is TRUE in every row in which all the premises are. They are simplified. */
bool skep_exprs_imply(SkepExprList premises, const SkepExpr *conclusion);
