/* Finds the messages in a patch that `git format-patch` wrote, which `patch submit` takes as the
 * default for the commit's message. The git program reads each mail's headers. */
#pragma once
#include "base/bytes.h"

/* Returns the subject and the body of each mail in turn, up to COMMIT_MESSAGE_BYTES_MAX. It returns
 * NULL for any other patch, and if git cannot tell. The caller frees the result. */
char *mail_messages(bytes_t patch);
