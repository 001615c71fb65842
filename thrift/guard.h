/* Thrift's strict binary protocol, made safe for bytes from a stranger. The library's version trusts lengths,
 * recurses without limit and accepts old headers that it does not read. Here a length must fit in the
 * message, nesting is bounded, and a string is UTF-8 without NULs. One thread at a time. */
#pragma once

#include "thrift/wire.h"

#include <thrift/c_glib/protocol/thrift_binary_protocol.h>

#define SKEP_MAX_MESSAGE_DEPTH 64

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThriftBinaryProtocol, g_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThriftProtocol, g_object_unref)

ThriftProtocol *skep_guard_new(SkepWire *wire);
