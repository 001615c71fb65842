/* HiveServer2's HTTP mode from the client's side: each call is one POST, with the login and the cookies that
 * the server, or a balancer before it, has set. */
#pragma once

#include "client/target.h"
#include "thrift/sasl.h"

typedef struct SkepPost SkepPost;

/* The login is borrowed. */
SkepPost *skep_post_new(const SkepTarget *target, const SkepSaslOffer *login);
void skep_post_free(SkepPost *post);

bool skep_post_send(SkepPost *post, SkepStream *stream, const GString *message, GError **error);
/* The reply's body, which lasts until the next one. A refused login is SKEP_ERROR_DENIED. */
const GString *skep_post_receive(SkepPost *post, SkepStream *stream, size_t max_bytes, GError **error);
/* Whether the last reply left its connection open. */
bool skep_post_keeps_alive(const SkepPost *post);
