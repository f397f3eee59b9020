/* Decides which chunks a bot may use. A bot *holds* the chunks that it has sent, and those that a
 * reply to it has named. serve.c calls this module before and after each handler.
 *
 * Chunks are stored once for everyone, under their hash. Without this record a bot could read
 * another's file by its hash, or learn whether the fleet has a file whose content it guesses. To a
 * bot, a chunk that it does not hold is missing. */
#pragma once
#include "broker/call.h"

/* Returns the caller's token if the caller may use only the chunks that it holds, and NULL if it
 * may use all. */
value_t chunk_access_only_token(const call_t *call);

/* Returns -ENOENT if the request's arguments refer to a chunk that the caller may not use. */
int chunk_access_check_request(call_t *call);

/* Lets the caller read the chunks that the finished reply refers to. */
void chunk_access_add_reply(call_t *call);
