/* Part of json.c: the calls of users' functions. */

static void move_user_code(Codec *codec, SkepUserCode *code) {
    TEXT(codec, code->name);
    TEXT(codec, code->entry);
    INTEGER(codec, code->is_native);
    INTEGER(codec, code->n_resources);
    SkepResource *resources = ARRAY(codec, SkepResource, code->resources, code->n_resources);
    for (uint32_t i = 0; i < code->n_resources; i++) {
        INTEGER(codec, resources[i].kind);
        TEXT(codec, resources[i].location);
        TEXT(codec, resources[i].version);
    }
}

static void move_user_arguments(Codec *codec, SkepUserCall *call, SkepUserSignature *signature) {
    INTEGER(codec, call->n_args);
    const SkepType **types = ARRAY(codec, const SkepType *, call->arg_types, call->n_args);
    const SkepType **casts = ARRAY(codec, const SkepType *, signature->arg_types, call->n_args);
    const SkepValue **constants = ARRAY(codec, const SkepValue *, call->constants, call->n_args);
    for (uint32_t i = 0; i < call->n_args; i++) {
        LINK(codec, TYPES, types[i]);
        LINK(codec, TYPES, casts[i]);
        if (move_integer(codec, constants[i] != NULL))
            move_value(codec, skep_type_is_nested(types[i]) ? skep_type(SKEP_TYPE_BINARY) : types[i],
                       ARRAY(codec, SkepValue, constants[i], 1));
    }
}

static const void *user_item(Codec *codec, const void *item) {
    SkepUserFunction function = item ? *(const SkepUserFunction *)item : (SkepUserFunction){0};
    SkepUserCall *call = &function.call;
    INTEGER(codec, function.purpose);
    move_user_code(codec, &call->code);
    move_user_arguments(codec, call, &function.signature);
    INTEGER(codec, call->is_distinct);
    INTEGER(codec, call->is_star);
    INTEGER(codec, call->is_windowed);
    INTEGER(codec, call->n_settings);
    move_properties(codec, call->n_settings, (SkepProperty **)&call->settings);
    LINK(codec, TYPES, function.signature.result);
    LINK(codec, TYPES, function.signature.state);
    INTEGER(codec, function.signature.is_volatile);
    if (item)
        return item;
    SkepUserFunction *read =
        skep_user_function_new(codec->arena, function.purpose, call, &function.signature);
    skep_query_add_user_function(codec->query, read);
    return read;
}

/* A function is a user's, which this gives, or else a built-in one, whose name it leaves in `*name`. */
static const SkepUserFunction *move_function(Codec *codec, const SkepUserFunction *user, const char **name) {
    LINK(codec, USER_FUNCTIONS, user);
    if (!user)
        TEXT(codec, *name);
    return user;
}

/* Stores in `field` the `member` of a user's function, or what `find` gives for a built-in one's name. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are fields
#define FUNCTION(codec, field, member, find)                                                                 \
    do {                                                                                                     \
        const char *name_ = (field) ? (field)->name : NULL;                                                  \
        const SkepUserFunction *user_ = move_function(codec, (field) ? (field)->user : NULL, &name_);        \
        if ((codec)->reading)                                                                                \
            (field) = user_ ? &user_->member : find(name_);                                                  \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)
