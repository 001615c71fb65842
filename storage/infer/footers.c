/* Columns, and the fields of structs, are united by name, and their types widened where no value can change.
 * Files that all have the same columns may be read by position instead, under other names. */
#include "storage/infer/infer.h"

#include "common/cast.h"
#include "storage/formats/orc/orc.h"
#include "storage/formats/orc/tail.h"
#include "storage/formats/parquet/footer.h"

typedef struct {
    const char *name;
    const SkepType *type; /* NULL if no table can read it */
    const char *first_path, *last_path;
    uint32_t n_files;
} Column;

/* The same type with its names as a statement gives them, or NULL if no statement can. */
static const SkepType *declarable(SkepArena *arena, const SkepType *type, bool fills_void) {
    if (fills_void && type->kind == SKEP_TYPE_VOID)
        return skep_type(SKEP_TYPE_STRING);
    if (!skep_type_is_nested(type))
        return type;
    const SkepType **children = skep_arena_new0(arena, const SkepType *, type->n_children);
    const char **names = skep_arena_new0(arena, const char *, type->n_children);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < type->n_children; i++) {
        if (!(children[i] = declarable(arena, type->children[i], fills_void)))
            return NULL;
        if (type->kind != SKEP_TYPE_STRUCT)
            continue;
        /* The metastore holds a type as its name, in which nothing can be quoted. */
        const char *name = type->child_names[i];
        if (!*name || !g_utf8_validate(name, -1, NULL) || strchr(name, ':') || g_ascii_isspace(*name) ||
            g_ascii_isspace(name[strlen(name) - 1]))
            return NULL;
        names[i] = skep_infer_fold(arena, name);
        if (!g_hash_table_add(seen, (char *)names[i]))
            return NULL;
    }
    if (type->n_children == 0 || (type->kind == SKEP_TYPE_MAP && skep_type_is_nested(children[0])))
        return NULL;
    return skep_type_nested(type->kind, type->n_children, children, names);
}

static const SkepType *unite_numbers(const SkepType *lower, const SkepType *higher) {
    if (higher->kind == SKEP_TYPE_DECIMAL) {
        lower = skep_decimal_type_of(lower);
        int scale = MAX(lower->scale, higher->scale);
        int precision = MAX(lower->precision - lower->scale, higher->precision - higher->scale) + scale;
        return precision <= SKEP_MAX_PRECISION ? skep_type_decimal(precision, scale) : NULL;
    }
    if (skep_type_is_integral(higher))
        return higher;
    return lower->kind <= SKEP_TYPE_INT || lower->kind == SKEP_TYPE_FLOAT ? skep_type(SKEP_TYPE_DOUBLE)
                                                                          : NULL;
}

static const SkepType *unite(SkepArena *arena, const SkepType *a, const SkepType *b);

static const SkepType *unite_nested(SkepArena *arena, const SkepType *a, const SkepType *b) {
    bool is_struct = a->kind == SKEP_TYPE_STRUCT;
    if (!is_struct && a->n_children != b->n_children)
        return NULL;
    const SkepType **children = skep_arena_new0(arena, const SkepType *, a->n_children + b->n_children);
    const char **names = skep_arena_new0(arena, const char *, a->n_children + b->n_children);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    uint32_t n_children = 0;
    for (; n_children < a->n_children; n_children++) {
        children[n_children] = a->children[n_children];
        if (is_struct)
            g_hash_table_insert(by_name, (char *)(names[n_children] = a->child_names[n_children]),
                                &children[n_children]);
    }
    for (uint32_t i = 0; i < b->n_children; i++) {
        const SkepType **child = is_struct ? g_hash_table_lookup(by_name, b->child_names[i]) : &children[i];
        if (!child) {
            names[n_children] = b->child_names[i];
            children[n_children++] = b->children[i];
        } else if (!(*child = unite(arena, *child, b->children[i]))) {
            return NULL;
        }
    }
    return skep_type_nested(a->kind, n_children, children, names);
}

/* NULL if no type holds every value of both. */
static const SkepType *unite(SkepArena *arena, const SkepType *a, const SkepType *b) {
    const SkepType *lower = a->kind <= b->kind ? a : b, *higher = a->kind <= b->kind ? b : a;
    if (a == b || lower->kind == SKEP_TYPE_VOID)
        return higher;
    if (skep_type_is_numeric(a) && skep_type_is_numeric(b))
        return unite_numbers(lower, higher);
    if (skep_type_is_text(a) && skep_type_is_text(b))
        return skep_type(SKEP_TYPE_STRING);
    return a->kind == b->kind && skep_type_is_nested(a) ? unite_nested(arena, a, b) : NULL;
}

typedef struct {
    SkepInferred *table;
    SkepArena *scratch; /* for one file */
    GPtrArray *columns;
    GHashTable *by_name;
    bool is_uniform; /* every file has the same columns, in the same order */
} Union;

static bool add_field(Union *all, SkepField field, uint32_t position, const char *path, GError **error) {
    if (!g_utf8_validate(field.name, -1, NULL))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "%s has a column whose name is not UTF-8", path);
    const char *name = skep_infer_fold(all->scratch, field.name);
    const SkepType *type = field.type ? declarable(all->scratch, field.type, false) : NULL;
    Column *column = g_hash_table_lookup(all->by_name, name);
    if (!column) {
        column = skep_arena_new0(all->table->arena, Column, 1);
        *column =
            (Column){.name = skep_arena_strdup(all->table->arena, name), .type = type, .first_path = path};
        g_ptr_array_add(all->columns, column);
        g_hash_table_insert(all->by_name, (char *)column->name, column);
    }
    if (column->last_path == path)
        return skep_fail(error, SKEP_ERROR_DUPLICATE_COLUMN,
                         "%s has two columns named '%s', letter case aside, which a table cannot tell apart",
                         path, name);
    const SkepType *united = type && column->type ? unite(all->scratch, column->type, type) : NULL;
    if (type && column->type && !united)
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The column '%s' is %s in %s, but %s in the files before it, from %s", name,
                         type->name, path, column->type->name, column->first_path);
    all->is_uniform &= all->columns->pdata[position] == column && column->type == type;
    column->type = united;
    column->last_path = path;
    column->n_files++;
    return true;
}

static bool add_file(Union *all, const SkepFileStatus *file, GError **error) {
    g_autoptr(SkepInput) input = skep_input_open(file, error);
    uint32_t n_fields = 0;
    SkepField *fields = NULL;
    skep_arena_reset(all->scratch);
    if (!input || !(all->table->format == &skep_orc_format ? skep_orc_read_fields : skep_parquet_read_fields)(
                      file, input, all->scratch, &n_fields, &fields, error))
        return false;
    for (uint32_t i = 0; i < n_fields; i++)
        if (!add_field(all, fields[i], i, file->path, error))
            return false;
    return true;
}

static bool needs_positions(const Union *all, uint32_t n_files) {
    bool has_odd_name = false;
    for (guint i = 0; i < all->columns->len; i++) {
        const Column *column = all->columns->pdata[i];
        if (!column->type || column->n_files < n_files)
            return false;
        has_odd_name |= !skep_infer_is_column_name(column->name);
    }
    return has_odd_name && all->is_uniform;
}

static void declare_columns(const Union *all, uint32_t n_files, bool is_by_position) {
    SkepInferred *table = all->table;
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < all->columns->len; i++) {
        const Column *column = all->columns->pdata[i];
        const char *name =
            is_by_position ? skep_inferred_choose_name(table, taken, column->name, i) : column->name;
        if (skep_inferred_is_key(table, name)) {
            skep_inferred_note(table, "The column '%s' is a partition key too, and gets the folders' values",
                               name);
        } else if (!column->type || !skep_infer_is_column_name(name)) {
            skep_inferred_note(table, "The column '%s' is left out: no table can declare its %s", name,
                               column->type ? "name" : "type");
        } else {
            if (column->n_files < n_files)
                skep_inferred_note(table, "The column '%s' is in %u of the %u files, and NULL in the others",
                                   name, column->n_files, n_files);
            skep_arena_append(table->arena, table->fields, table->n_fields,
                              ((SkepField){name, declarable(table->arena, column->type, true)}));
        }
    }
}

bool skep_infer_from_footers(SkepFileList files, SkepInferred *table, GError **error) {
    g_autoptr(SkepArena) scratch = skep_arena_new();
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Union all = {table, scratch, columns, by_name, true};
    for (uint32_t i = 0; i < files.n_files; i++)
        if (!add_file(&all, &files.files[i], error))
            return false;
    bool is_by_position = needs_positions(&all, files.n_files), is_orc = table->format == &skep_orc_format;
    declare_columns(&all, files.n_files, is_by_position);
    if (is_orc || is_by_position)
        skep_properties_set(&table->properties,
                            is_orc ? "orc.force.positional.evolution" : "parquet.column.index.access",
                            is_by_position ? "true" : "false", table->arena);
    /* ORC files whose columns are _col0, _col1 and so on are always read by position. */
    const Column *unnamed = g_hash_table_lookup(by_name, "_col0");
    return !is_orc || !unnamed || unnamed->n_files == files.n_files ||
           skep_fail(error, SKEP_ERROR_SEMANTIC,
                     "The columns of %s have no names, so they cannot be matched to those of the other files",
                     unnamed->first_path);
}
