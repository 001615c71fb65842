/* One column of a stripe with all that is nested in it, read in order. */
#pragma once

#include "storage/formats/orc/stripe.h"

typedef struct SkepOrcColumnReader SkepOrcColumnReader;

/* `in_root` if it is a field of the table in a struct, its parent, whose NULLs are then its own too. */
SkepOrcColumnReader *skep_orc_column_open(SkepOrcStripe *stripe, const SkepOrcColumn *column, bool in_root,
                                          GError **error);
void skep_orc_column_close(SkepOrcColumnReader *reader);

/* Rows of the stripe that come after all that have been read. The result lasts until the next call. */
const SkepVector *skep_orc_column_read(SkepOrcColumnReader *reader, uint64_t first_row, uint32_t n_rows,
                                       SkepArena *arena, GError **error);
