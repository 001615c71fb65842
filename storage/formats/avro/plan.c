/* Matches the writer's schema to the reader's, by the rules of Avro's specification. The reader's is a finite
 * tree, so this ends even if the writer's refers to itself. */
#include "storage/formats/avro/plan.h"

#include "common/cast.h"
#include "storage/formats/avro/wire.h"

typedef struct {
    SkepArena *arena;
    uint32_t n_plans;
} Planner;

static const SkepAvroPlan *resolve(Planner *planner, const SkepAvroSchema *writer,
                                   const SkepAvroSchema *reader, const SkepType *type);

static SkepAvroPlan *plan_new(Planner *planner, SkepAvroPlanKind kind, const SkepAvroSchema *writer,
                              const SkepType *type, uint32_t n_children) {
    SkepAvroPlan plan = {.kind = kind,
                         .writer = writer,
                         .type = type,
                         .children = skep_arena_new0(planner->arena, const SkepAvroPlan *, n_children)};
    planner->n_plans++;
    return skep_arena_copy(planner->arena, &plan, sizeof plan);
}

static SkepAvroPlan *wrap(Planner *planner, SkepAvroPlanKind kind, const SkepAvroSchema *writer,
                          const SkepType *type, const SkepAvroPlan *child) {
    SkepAvroPlan *plan = plan_new(planner, kind, writer, type, 1);
    plan->children[0] = child;
    return plan;
}

static const SkepAvroPlan *mismatch(Planner *planner, const SkepType *type, const char *problem) {
    SkepAvroPlan *plan = plan_new(planner, SKEP_AVRO_PLAN_MISMATCH, NULL, type, 0);
    plan->problem = problem;
    return plan;
}

static const SkepAvroPlan *wrong_type(Planner *planner, const char *found, const SkepType *type) {
    return mismatch(planner, type,
                    skep_arena_printf(planner->arena, "found %s, expecting %s", found, type->name));
}

static bool is_decimal(const SkepAvroSchema *schema) {
    return schema->scale >= 0 || g_ascii_strcasecmp(schema->logical_type, "decimal") == 0;
}

static bool is_promotion(const SkepAvroSchema *writer, const SkepAvroSchema *reader) {
    SkepAvroKind from = writer->kind, to = reader->kind;
    return (from >= SKEP_AVRO_INT && from < to && to <= SKEP_AVRO_DOUBLE) ||
           (from == SKEP_AVRO_STRING && to == SKEP_AVRO_BYTES) ||
           (from == SKEP_AVRO_BYTES && to == SKEP_AVRO_STRING) ||
           /* Hive's columns have no way to ask for these two. */
           (from == SKEP_AVRO_FIXED && to == SKEP_AVRO_BYTES) ||
           (from == SKEP_AVRO_ENUM && to == SKEP_AVRO_STRING);
}

static const char *short_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* How well a reader's schema suits a writer's; 0 if not at all. */
static int fitness(const SkepAvroSchema *writer, const SkepAvroSchema *reader) {
    enum { PROMOTED = 1, SAME_KIND, SAME_SHORT_NAME, SAME_NAME };
    if (writer->kind != reader->kind)
        return is_promotion(writer, reader) ? PROMOTED : 0;
    if (writer->size != reader->size)
        return 0;
    if (strcmp(writer->name, reader->name) == 0)
        return SAME_NAME;
    bool is_alike = strcmp(short_name(writer->name), short_name(reader->name)) == 0;
    for (const char *const *alias = reader->aliases; *alias; alias++)
        is_alike |= strcmp(short_name(writer->name), short_name(*alias)) == 0;
    return is_alike ? SAME_SHORT_NAME : SAME_KIND;
}

static const SkepAvroPlan *resolve_branch(Planner *planner, const SkepAvroSchema *writer,
                                          const SkepAvroSchema *reader, const SkepType *type) {
    int best = -1;
    for (int i = 0, best_fitness = 0; i < (int)reader->n_members; i++) {
        int own_fitness = fitness(writer, reader->members[i].schema);
        if (own_fitness > best_fitness) {
            best = i;
            best_fitness = own_fitness;
        }
    }
    if (best < 0)
        return wrong_type(planner, writer->name, type);
    uint32_t tag = (uint32_t)(best - (reader->null_branch >= 0 && best > reader->null_branch));
    SkepAvroPlan *plan = wrap(planner, SKEP_AVRO_PLAN_TAGGED, writer, type,
                              resolve(planner, writer, reader->members[best].schema, type->children[tag]));
    plan->tag = tag;
    return plan;
}

static const SkepAvroPlan *resolve_symbols(Planner *planner, const SkepAvroSchema *writer,
                                           const SkepAvroSchema *reader, const SkepType *type) {
    g_autoptr(GHashTable) known = reader->kind == SKEP_AVRO_ENUM ? skep_avro_names_new(reader) : NULL;
    SkepString *symbols = skep_arena_array(planner->arena, SkepString, writer->n_members + 1);
    symbols[writer->n_members] = (SkepString){0};
    for (uint32_t i = 0; i < writer->n_members; i++) {
        const char *symbol = writer->members[i].name;
        if (known && skep_avro_names_find(known, symbol, false) < 0)
            symbol = reader->default_symbol ? reader->default_symbol : "";
        size_t length = strlen(symbol);
        symbols[i] =
            skep_string(memcpy(skep_arena_buffer(planner->arena, length), symbol, length), (uint32_t)length);
    }
    planner->n_plans += writer->n_members;
    SkepAvroPlan *plan = plan_new(planner, SKEP_AVRO_PLAN_SYMBOLS, writer, type, 0);
    plan->symbols = symbols;
    return plan;
}

/* For each of the reader's fields, the writer's. Another letter case is the last resort, and does not take a
 * field that the reader also has by its own name. */
static int *match_fields(const Planner *planner, const SkepAvroSchema *writer, const SkepAvroSchema *reader) {
    g_autoptr(GHashTable) written = skep_avro_names_new(writer);
    g_autoptr(GHashTable) read = skep_avro_names_new(reader);
    int *sources = skep_arena_new0(planner->arena, int, reader->n_members);
    for (uint32_t i = 0; i < reader->n_members; i++) {
        const SkepAvroMember *field = &reader->members[i];
        int source = skep_avro_names_find(written, field->name, false);
        for (const char *const *alias = field->aliases; source < 0 && *alias; alias++)
            source = skep_avro_names_find(written, *alias, false);
        if (source < 0 && (source = skep_avro_names_find(written, field->name, true)) >= 0 &&
            skep_avro_names_find(read, writer->members[source].name, false) >= 0)
            source = -1;
        sources[i] = source;
    }
    return sources;
}

static const SkepAvroPlan *resolve_default(Planner *planner, const SkepAvroMember *field,
                                           const SkepType *type) {
    size_t n_bytes;
    const uint8_t *bytes = skep_avro_encode_default(field, planner->arena, &n_bytes);
    if (!bytes)
        return mismatch(planner, type,
                        skep_arena_printf(planner->arena, "it lacks the field %s, which has no %sdefault",
                                          field->name, field->default_json ? "valid " : ""));
    SkepAvroPlan *plan = wrap(planner, SKEP_AVRO_PLAN_DEFAULT, NULL, type,
                              resolve(planner, field->schema, field->schema, type));
    plan->bytes = bytes;
    plan->end = bytes + n_bytes;
    return plan;
}

static const SkepAvroPlan *resolve_record(Planner *planner, const SkepAvroSchema *writer,
                                          const SkepAvroSchema *reader, const SkepType *type) {
    SkepAvroPlan *plan = plan_new(planner, SKEP_AVRO_PLAN_RECORD, writer, type, reader->n_members);
    plan->sources = match_fields(planner, writer, reader);
    planner->n_plans += writer->n_members;
    for (uint32_t i = 0; i < reader->n_members; i++) {
        const SkepAvroMember *field = &reader->members[i];
        int source = plan->sources[i];
        plan->children[i] =
            source < 0 ? resolve_default(planner, field, type->children[i])
                       : resolve(planner, writer->members[source].schema, field->schema, type->children[i]);
    }
    return plan;
}

static const SkepAvroPlan *resolve(Planner *planner, const SkepAvroSchema *writer,
                                   const SkepAvroSchema *reader, const SkepType *type) {
    if (planner->n_plans > 4 * SKEP_AVRO_MAX_NODES)
        return mismatch(planner, type, "its schema is too large");
    if (writer->kind == SKEP_AVRO_NULL)
        return plan_new(planner, SKEP_AVRO_PLAN_NULLS, writer, type, 0);
    if (writer->kind == SKEP_AVRO_UNION) {
        SkepAvroPlan *plan = plan_new(planner, SKEP_AVRO_PLAN_BRANCHES, writer, type, writer->n_members);
        for (uint32_t i = 0; i < writer->n_members; i++)
            plan->children[i] = resolve(planner, writer->members[i].schema, reader, type);
        return plan;
    }
    reader = skep_avro_without_null(reader);
    if (reader->kind == SKEP_AVRO_UNION)
        return resolve_branch(planner, writer, reader, type);
    if (!fitness(writer, reader) || (type->kind == SKEP_TYPE_DECIMAL && !is_decimal(writer)))
        return wrong_type(planner, writer->name, type);
    switch (writer->kind) {
    case SKEP_AVRO_ENUM:
        if (type->kind == SKEP_TYPE_STRING)
            return resolve_symbols(planner, writer, reader, type);
        return wrap(planner, SKEP_AVRO_PLAN_CAST, writer, type,
                    resolve_symbols(planner, writer, reader, skep_type(SKEP_TYPE_STRING)));
    case SKEP_AVRO_RECORD:
        return resolve_record(planner, writer, reader, type);
    case SKEP_AVRO_ARRAY:
    case SKEP_AVRO_MAP:
        return wrap(planner, SKEP_AVRO_PLAN_LIST, writer, type,
                    resolve(planner, writer->members[0].schema, reader->members[0].schema,
                            type->children[type->n_children - 1]));
    default:
        return plan_new(planner, SKEP_AVRO_PLAN_PRIMITIVE, writer, type, 0);
    }
}

/* The columns are the schema's, unless a URL's file has changed since they were taken from it. */
static const SkepAvroPlan *fit_column(Planner *planner, const SkepAvroPlan *plan, const SkepType *type) {
    if (plan->type == type)
        return plan;
    return skep_cast_is_allowed(plan->type, type) ? wrap(planner, SKEP_AVRO_PLAN_CAST, NULL, type, plan)
                                                  : wrong_type(planner, plan->type->name, type);
}

const SkepAvroPlan *skep_avro_plan_new(const SkepLayout *layout, const SkepAvroSchema *writer,
                                       SkepArena *arena, GError **error) {
    const char *given;
    if (!skep_avro_given_schema(layout, arena, &given, error))
        return NULL;
    const SkepAvroSchema *reader = skep_avro_table_schema(layout, given, arena, NULL, error);
    const SkepType *row_type = reader ? skep_avro_hive_type(reader, error) : NULL;
    if (!row_type)
        return NULL;
    Planner planner = {.arena = arena};
    const SkepAvroPlan *fields = resolve_record(&planner, writer, reader, row_type);
    g_autoptr(GHashTable) names = skep_avro_names_new(reader);
    SkepAvroPlan *plan = plan_new(&planner, SKEP_AVRO_PLAN_RECORD, writer, NULL, layout->n_fields);
    int *sources = skep_arena_new0(arena, int, layout->n_fields);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepField *column = &layout->fields[i];
        int field = skep_avro_names_find(names, column->name, true);
        sources[i] = field < 0 ? -1 : fields->sources[field];
        plan->children[i] = field < 0 ? plan_new(&planner, SKEP_AVRO_PLAN_NULLS, NULL, column->type, 0)
                                      : fit_column(&planner, fields->children[field], column->type);
    }
    plan->sources = sources;
    return plan;
}
