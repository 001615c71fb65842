/* The server's side of users' functions. It finds their files, and has a worker load and describe them. */
#pragma once

#include "server/commands/command.h"

/* For the command's SkepBindContext; it lives in the command's arena. */
SkepCodeHost *skep_code_host_new(SkepCommand *command);

/* The path of a function's resource. As in Hive, one without a scheme is local whatever fs.defaultFS says. */
const char *skep_resource_path(const SkepCommand *command, const char *location, GError **error);
