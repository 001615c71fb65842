/* The syntax of the statements about roles and privileges. */
#pragma once

#include "planner/parser/ast.h"

typedef enum {
    SKEP_PRIVILEGE_SELECT = 1 << 0,
    SKEP_PRIVILEGE_INSERT = 1 << 1,
    SKEP_PRIVILEGE_UPDATE = 1 << 2,
    SKEP_PRIVILEGE_DELETE = 1 << 3,
    SKEP_PRIVILEGE_ALL = (1 << 4) - 1,
    SKEP_PRIVILEGE_ALL_ON_PATH = SKEP_PRIVILEGE_SELECT | SKEP_PRIVILEGE_INSERT,
} SkepPrivilege;

/* In upper case, of one privilege. */
const char *skep_privilege_name(SkepPrivilege privilege);
/* None for an unknown name. */
SkepPrivilege skep_privileges_named(const char *name);

/* What a statement is ON is its `table` or its `location`. */
typedef struct SkepAstAccess {
    enum {
        SKEP_ACCESS_CREATE_ROLE, /* roles */
        SKEP_ACCESS_DROP_ROLE,
        SKEP_ACCESS_SET_ROLE, /* roles, where "all" and "none" are not roles */
        SKEP_ACCESS_GRANT,    /* roles, or privileges and ON; principals, option */
        SKEP_ACCESS_REVOKE,   /* likewise */
        SKEP_ACCESS_SHOW_ROLES,
        SKEP_ACCESS_SHOW_CURRENT_ROLES,
        SKEP_ACCESS_SHOW_ROLE_GRANT, /* principals */
        SKEP_ACCESS_SHOW_PRINCIPALS, /* roles */
        SKEP_ACCESS_SHOW_GRANT,      /* perhaps principals, perhaps ON */
    } action;
    SkepNames roles;
    SkepPrivilege privileges;
    uint32_t n_principals;
    struct SkepAstPrincipal {
        const char *name; /* a role's is in lower case */
        bool is_role;
    } * principals;
    bool option; /* WITH ... OPTION, or ... OPTION FOR */
} SkepAstAccess;
