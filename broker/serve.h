/* The steps that every call goes through round its handler. The threads of pool.c and group.c take
 * these steps, each with its own database connection. */
#pragma once
#include "broker/call.h"

/* Authorises the call, looks for the reply to an earlier sending, and checks the fleet's capacity,
 * all inside the current unit of `db`. A refusal leaves nothing to undo. */
int serve_admit(call_t *call, db_t *db);
/* Runs the handler of a call that has been admitted, or repeats the earlier reply. */
int serve_execute(call_t *call);
/* Writes an audit entry if the call was refused as forbidden. The entry needs a unit of its own, so
 * call this after the call's unit has been rolled back. */
void serve_audit_refusal(const call_t *call);

/* Writes the message that goes back to the sender: the reply, or the error. The loop calls this. */
void serve_pack_reply(const call_t *call, packer_t *out);
