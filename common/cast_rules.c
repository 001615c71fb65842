/* Which casts exist, which happen unasked, and the types on which two operands meet. */
#include "common/cast.h"

typedef const SkepType *(*CommonType)(const SkepType *a, const SkepType *b);

static bool is_time(const SkepType *type) {
    return type->kind >= SKEP_TYPE_DATE && type->kind <= SKEP_TYPE_TIMESTAMP_LOCAL;
}

static bool is_number_or_boolean(const SkepType *type) {
    return skep_type_is_numeric(type) || type->kind == SKEP_TYPE_BOOLEAN;
}

static bool have_same_layout(const SkepType *a, const SkepType *b) {
    return skep_type_is_nested(a) && a->kind == b->kind && a->n_children == b->n_children;
}

static bool holds_for_children(const SkepType *from, const SkepType *to,
                               bool (*rule)(const SkepType *, const SkepType *)) {
    if (!have_same_layout(from, to))
        return false;
    for (uint32_t i = 0; i < from->n_children; i++)
        if (!rule(from->children[i], to->children[i]))
            return false;
    return true;
}

bool skep_cast_is_allowed(const SkepType *from, const SkepType *to) {
    if (from == to || from->kind == SKEP_TYPE_VOID || skep_type_is_text(to))
        return true;
    if (skep_type_is_text(from))
        return to->kind != SKEP_TYPE_VOID && !skep_type_is_nested(to);
    if (is_number_or_boolean(from))
        return is_number_or_boolean(to) || to->kind == SKEP_TYPE_TIMESTAMP;
    if (is_time(from))
        return is_time(to) || (is_number_or_boolean(to) && from->kind != SKEP_TYPE_TIMESTAMP_LOCAL);
    return holds_for_children(from, to, skep_cast_is_allowed);
}

bool skep_cast_mixes_time_and_number(const SkepType *from, const SkepType *to) {
    return (is_time(from) && is_number_or_boolean(to)) || (is_number_or_boolean(from) && is_time(to));
}

bool skep_cast_is_implicit(const SkepType *from, const SkepType *to) {
    if (from == to || from->kind == SKEP_TYPE_VOID)
        return true;
    if (skep_type_is_text(to))
        return skep_type_is_text(from) || is_number_or_boolean(from) || is_time(from);
    if (skep_type_is_text(from))
        return to->kind == SKEP_TYPE_DOUBLE;
    if ((skep_type_is_numeric(from) && skep_type_is_numeric(to)) || (is_time(from) && is_time(to)))
        return from->kind <= to->kind;
    return holds_for_children(from, to, skep_cast_is_implicit);
}

const SkepType *skep_decimal_type_of(const SkepType *type) {
    static const int integral_digits[] = {3, 5, 10, 19};
    if (skep_type_is_integral(type))
        return skep_type_decimal(integral_digits[type->kind - SKEP_TYPE_TINYINT], 0);
    switch (type->kind) {
    case SKEP_TYPE_DECIMAL:
        return type;
    case SKEP_TYPE_VOID:
    case SKEP_TYPE_BOOLEAN:
        return skep_type_decimal(1, 0);
    default:
        return skep_type_decimal(SKEP_MAX_PRECISION, 18);
    }
}

const SkepType *skep_decimal_type_bounded(int precision, int scale) {
    if (precision <= SKEP_MAX_PRECISION)
        return skep_type_decimal(precision, scale);
    int whole_digits = precision - scale, least_scale = MIN(scale, 6);
    return skep_type_decimal(SKEP_MAX_PRECISION, MAX(SKEP_MAX_PRECISION - whole_digits, least_scale));
}

/* When 38 digits cannot hold both, a comparison keeps the fraction, and a result keeps the whole part. */
static const SkepType *common_decimal(const SkepType *a, const SkepType *b, bool keeps_fraction) {
    a = skep_decimal_type_of(a);
    b = skep_decimal_type_of(b);
    int whole_digits = MAX(a->precision - a->scale, b->precision - b->scale), scale = MAX(a->scale, b->scale);
    if (!keeps_fraction)
        scale = MIN(scale, SKEP_MAX_PRECISION - whole_digits);
    return skep_type_decimal(MIN(whole_digits + scale, SKEP_MAX_PRECISION), scale);
}

static const SkepType *common_nested(const SkepType *a, const SkepType *b, CommonType rule) {
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (uint32_t i = 0; i < a->n_children; i++) {
        const SkepType *child = rule(a->children[i], b->children[i]);
        if (!child)
            return NULL;
        g_ptr_array_add(children, (void *)child);
    }
    return skep_type_nested(a->kind, a->n_children, (const SkepType *const *)children->pdata, a->child_names);
}

/* For two types of one family. Within each, a later kind is the wider. */
static const SkepType *common_in_family(const SkepType *a, const SkepType *b, CommonType rule) {
    const SkepType *wider = a->kind >= b->kind ? a : b;
    if (a == b || a->kind == SKEP_TYPE_VOID || b->kind == SKEP_TYPE_VOID || (is_time(a) && is_time(b)))
        return wider;
    if (skep_type_is_numeric(a) && skep_type_is_numeric(b))
        return wider->kind == SKEP_TYPE_DECIMAL
                   ? common_decimal(a, b, rule == skep_common_type_for_comparison)
                   : wider;
    if (skep_type_is_text(a) && skep_type_is_text(b))
        return a->kind != b->kind ? skep_type(SKEP_TYPE_STRING) : a->length >= b->length ? a : b;
    return have_same_layout(a, b) ? common_nested(a, b, rule) : NULL;
}

const SkepType *skep_common_type_for_union(const SkepType *a, const SkepType *b) {
    return common_in_family(a, b, skep_common_type_for_union);
}

const SkepType *skep_common_type_for_case(const SkepType *a, const SkepType *b) {
    const SkepType *common = common_in_family(a, b, skep_common_type_for_case);
    if (common)
        return common;
    const SkepType *text = skep_type_is_text(a) ? a : b, *other = text == a ? b : a;
    return skep_type_is_text(text) && skep_cast_is_implicit(other, text) ? text : NULL;
}

const SkepType *skep_common_type_for_comparison(const SkepType *a, const SkepType *b) {
    const SkepType *common = common_in_family(a, b, skep_common_type_for_comparison);
    if (common)
        return common;
    if (skep_type_is_text(a) || skep_type_is_text(b)) {
        const SkepType *other = skep_type_is_text(a) ? b : a;
        if (is_number_or_boolean(other))
            return skep_type(SKEP_TYPE_DOUBLE);
        return skep_type_is_nested(other) ? NULL : other;
    }
    bool a_is_number = is_number_or_boolean(a) || a->kind == SKEP_TYPE_TIMESTAMP;
    bool b_is_number = is_number_or_boolean(b) || b->kind == SKEP_TYPE_TIMESTAMP;
    return a_is_number && b_is_number ? skep_type(SKEP_TYPE_DOUBLE) : NULL;
}
