/* Reads a fetch's rows from the wire a column at a time. It stands in for the generated HsRowSet, which would
 * make several calls and an allocation for each value. It keeps its buffers from one fetch to the next. */
#pragma once

#include "client/fetch.h"
#include "thrift/row_set.h"

G_DECLARE_FINAL_TYPE(SkepRowReader, skep_row_reader, SKEP, ROW_READER, HsRowSet)

SkepRowReader *skep_row_reader_new(void);
/* What it read last. */
const SkepFetch *skep_row_reader_rows(const SkepRowReader *reader);
