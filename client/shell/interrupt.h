/* Ctrl-C, which cancels the client's work and is remembered until the shell has dealt with it. */
#pragma once

#include "client/client.h"

/* From now on. With no client, Ctrl-C ends the process, as it does for any program. */
void skep_interrupts_aim(SkepClient *client);
bool skep_interrupts_pending(void);
void skep_interrupts_forget(void);
