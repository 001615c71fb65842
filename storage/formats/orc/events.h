/* The ORC files of a transactional table. Each row is an event: five numbers, which say what happened to
 * which row, and then the row itself as a struct.
 *
 * Under a layout that has SKEP_ORC_EVENTS_KEY, the struct's fields are read as the table's, and the numbers
 * as further fields after those. A plain file may be read under it too, and has NULL for the numbers. */
#pragma once

#include "storage/formats/format.h"

#define SKEP_ORC_EVENTS_KEY "skep.orc.events"

typedef enum {
    SKEP_EVENT_OPERATION,
    SKEP_EVENT_WRITE, /* these three are the row's id */
    SKEP_EVENT_BUCKET,
    SKEP_EVENT_ROW,
    SKEP_EVENT_AUTHOR, /* the write that made the event */
    SKEP_N_EVENT_NUMBERS
} SkepEventNumber;

enum { SKEP_OPERATION_INSERT = 0, SKEP_OPERATION_DELETE = 2 };

const SkepType *skep_event_number_type(SkepEventNumber number);
/* For a number, or with SKEP_N_EVENT_NUMBERS for the struct. */
const char *skep_event_field_name(uint32_t field);

bool skep_orc_holds_events(const SkepFileIndex *index);

/* The layout for writing a table's events: the numbers and the struct. All of a file's events must be of one
 * operation, and in the order of their ids. */
const SkepLayout *skep_orc_event_layout(const SkepLayout *table, SkepArena *arena);
bool skep_orc_is_event_layout(const SkepLayout *layout);
