/* What the handlers that make tokens, sessions and workers' keys have in common. The future holder
 * makes the secret and sends only its hash or public key. The reply tells the holder how to reach
 * the brokers from another host. */
#pragma once
#include "broker/call.h"

/* Checks that the argument `public_key`, if it is given, is a key that nobody has yet. */
int joining_check_key(call_t *call);
/* Adds the brokers' public key to the reply. */
void joining_tell_key(call_t *call);
/* Returns a row whose column `brokers` lists the addresses at which other hosts can reach the fleet
 * now. */
row_t joining_brokers(const call_t *call);
/* Checks that the argument `secret_hash` is the hash of a secret that nobody has yet. */
int joining_check_secret(call_t *call);
