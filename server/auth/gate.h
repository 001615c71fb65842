/* Authentication: the server's settings, as the door that the transports use. Safe from any thread. */
#pragma once

#include "conf/conf.h"
#include "server/auth/audit.h"
#include "thrift/door.h"

typedef struct SkepGate SkepGate;

/* The settings are borrowed. Fails if they are incomplete, or name a keystore or keytab that cannot be used.
 */
SkepGate *skep_gate_new(const SkepConf *conf, const char *password_path, GError **error);
void skep_gate_free(SkepGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepGate, skep_gate_free)

const SkepDoor *skep_gate_door(const SkepGate *gate);
/* The folder of the password file. */
const char *skep_gate_home(const SkepGate *gate);
/* The machine's name, for other machines. */
const char *skep_gate_host_name(const SkepGate *gate);
/* NULL if there is no authentication. */
SkepAudit *skep_gate_audit(const SkepGate *gate);
/* Fails unless it is safe, or allowed, to let other machines connect. */
bool skep_gate_check_exposure(const SkepGate *gate, GError **error);

/* Ends every cookie that the user has been given for pages. */
void skep_gate_log_out(const SkepGate *gate, const char *user);

/* Whether hive.users.in.admin.role or the password file makes the user an administrator. */
bool skep_gate_is_admin(const SkepGate *gate, const char *user);
