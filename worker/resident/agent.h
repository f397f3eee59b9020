/* The frames of a resident's agent. It shares its cell with users' code, so all that it says is
 * hostile. No I/O. */
#pragma once
#include "base/payload.h"
#include "base/settings.h"
#include "proto/wire.h"
#include "worker/resident/status.h"

#define AGENT_FRAME_BYTES_MAX PAYLOAD_VALUE_MAX

/* The FRAME_JOB that starts it. */
void agent_add_job(const char *module, buffer_t *out);
/* A FRAME_CALL for an order, whose payloads are in `store`. */
int agent_add_call(int64_t number, wire_t *order, const resident_status_t *status,
                   const settings_t *settings, const chunk_store_t *store, buffer_t *out,
                   fault_t *fault);

typedef struct {
    int64_t number;
    fault_t fault;  /* its code is 0 if the call went well */
    bytes_t result; /* a JSON object; with a fault, what the call printed, or empty */
    bytes_t data;
    bool is_printed; /* The call goes on, and has just printed `data` to `stream`. */
    int stream;
} agent_reply_t;

/* From the body of a FRAME_REPLY. False if that is malformed. */
bool agent_read_reply(bytes_t body, agent_reply_t *ret_reply);
