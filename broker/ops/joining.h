/* What another host needs to join: a key, whose secret its holder makes, and the brokers. */
#pragma once
#include "broker/call.h"

/* Whether the argument `public_key`, if there is one, will do. */
int joining_check_key(call_t *call);
/* Adds the brokers' public key to the reply. */
void joining_tell_key(call_t *call);
/* The row whose `brokers` are the addresses at which other hosts can reach the fleet now. */
row_t joining_brokers(const call_t *call);
/* That the argument `secret_hash` is of a new secret. */
int joining_check_secret(call_t *call);
