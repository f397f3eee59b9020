/* A local fleet's key for secrets, which is a file in its data folder and outside its database. The
 * supervisor makes it and passes it to the daemons as REFLEX_SECRETS_KEY, unless that is set. A
 * backup carries it. */
#pragma once
#include "base/bytes.h"
#include "base/settings.h"

#define SECRETS_KEY_FILE "secrets.key"

/* Reads the key in `folder` into `out`, which stays absent if there is none. */
int secrets_key_read(const char *folder, buffer_t *out, fault_t *fault);
/* Makes this the key in `folder`, durably. Returns 1 if it is new there, and fails if there is
 * another. */
int secrets_key_install(const char *folder, bytes_t key, fault_t *fault);
void secrets_key_remove(const char *folder);

/* Sets REFLEX_SECRETS_KEY in this process. If there is no key yet, it makes one only for a private
 * database, since the brokers that share a server must all have the same key. */
int secrets_key_export(const char *folder, const settings_t *settings, fault_t *fault);
