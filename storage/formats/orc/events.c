/* The fields of an event, by Hive's names. */
#include "storage/formats/orc/events.h"

#include "storage/formats/orc/tail.h"

#define WRITTEN "written" /* as the value of SKEP_ORC_EVENTS_KEY */

const SkepType *skep_event_number_type(SkepEventNumber number) {
    return skep_type(number == SKEP_EVENT_OPERATION || number == SKEP_EVENT_BUCKET ? SKEP_TYPE_INT
                                                                                   : SKEP_TYPE_BIGINT);
}

const char *skep_event_field_name(uint32_t field) {
    static const char *const names[] = {"operation", "originalTransaction", "bucket",
                                        "rowId",     "currentTransaction",  "row"};
    return names[field];
}

bool skep_orc_holds_events(const SkepFileIndex *index) {
    return ((const SkepOrcIndex *)index)->schema.holds_events;
}

const SkepLayout *skep_orc_event_layout(const SkepLayout *table, SkepArena *arena) {
    const SkepType **types = skep_arena_new0(arena, const SkepType *, table->n_fields);
    const char **names = skep_arena_new0(arena, const char *, table->n_fields);
    for (uint32_t i = 0; i < table->n_fields; i++) {
        types[i] = table->fields[i].type;
        names[i] = table->fields[i].name;
    }
    SkepField *fields = skep_arena_new0(arena, SkepField, SKEP_N_EVENT_NUMBERS + 1);
    for (uint32_t i = 0; i <= SKEP_N_EVENT_NUMBERS; i++)
        fields[i] = (SkepField){skep_event_field_name(i),
                                i < SKEP_N_EVENT_NUMBERS
                                    ? skep_event_number_type(i)
                                    : skep_type_nested(SKEP_TYPE_STRUCT, table->n_fields, types, names)};
    SkepProperty *properties =
        skep_arena_copy(arena, table->properties, table->n_properties * sizeof *properties);
    for (uint32_t i = 0; i < table->n_properties; i++)
        if (g_str_equal(properties[i].key, SKEP_ORC_EVENTS_KEY))
            properties[i].value = WRITTEN;
    SkepLayout layout = {table->format, SKEP_N_EVENT_NUMBERS + 1, fields, table->n_properties, properties,
                         NULL};
    return skep_arena_copy(arena, &layout, sizeof layout);
}

bool skep_orc_is_event_layout(const SkepLayout *layout) {
    return g_strcmp0(skep_layout_property(layout, SKEP_ORC_EVENTS_KEY), WRITTEN) == 0;
}
