/* Part of json.c: the fields of a SkepFileSink. */
static void move_sink(Codec *codec, SkepFileSink *sink) {
    TEXT(codec, sink->name);
    LINK(codec, LAYOUTS, sink->layout);
    TEXT(codec, sink->folder);
    TEXT(codec, sink->write_id);
    INTEGER(codec, sink->n_dynamic_keys);
    move_texts(codec, sink->n_dynamic_keys, &sink->dynamic_keys);
    TEXT(codec, sink->default_partition);
    INTEGER(codec, sink->n_slots);
    SkepFileSlot *slots = ARRAY(codec, SkepFileSlot, sink->slots, sink->n_slots);
    for (uint32_t i = 0; i < sink->n_slots; i++) {
        TEXT(codec, slots[i].folder);
        TEXT(codec, slots[i].seal);
    }
    INTEGER(codec, sink->numbering);
    INTEGER(codec, sink->n_sort_columns);
    INTEGER(codec, sink->n_sort_keys);
    SkepFileSortKey *keys = ARRAY(codec, SkepFileSortKey, sink->sort_keys, sink->n_sort_keys);
    for (uint32_t i = 0; i < sink->n_sort_keys; i++) {
        INTEGER(codec, keys[i].column);
        INTEGER(codec, keys[i].descending);
        INTEGER(codec, keys[i].nulls_first);
    }
    INTEGER(codec, sink->keeps_order);
    INTEGER(codec, sink->gathers_statistics);
    INTEGER(codec, sink->n_constraints);
    move_texts(codec, sink->n_constraints, &sink->constraints);
    INTEGER(codec, sink->max_partitions);
    INTEGER(codec, sink->max_files);
    TEXT(codec, sink->max_partitions_key);
    INTEGER(codec, sink->events.kind);
    LINK(codec, LAYOUTS, sink->events.table_layout);
    INTEGER(codec, sink->events.write);
    INTEGER(codec, sink->events.statement);
    INTEGER(codec, sink->events.refuses_repeats);
}
