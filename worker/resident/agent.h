/* Writes and reads the frames that pass between a resident's thread and its agent, which is the
 * Python program in the cell that carries out calls. The agent shares its cell with users' code, so
 * nothing that it says is trusted. This module does no I/O. */
#pragma once
#include "base/payload.h"
#include "base/settings.h"
#include "proto/wire.h"
#include "worker/resident/status.h"

#define AGENT_FRAME_BYTES_MAX PAYLOAD_VALUE_MAX

/* Appends the FRAME_JOB that starts an agent. */
void agent_add_job(const char *module, buffer_t *out);
/* Appends the FRAME_CALL for a broker's order, whose payloads are in `store`. `state` is what a
 * service is to start with, or is absent. */
int agent_add_call(int64_t number, wire_t *order, bytes_t state, const resident_status_t *status,
                   const settings_t *settings, const chunk_store_t *store, buffer_t *out,
                   fault_t *fault);
/* Appends the FRAME_CALL that has a service save its state. The calls that are under way get
 * `wait_ms` to end. */
void agent_add_save(int64_t number, int64_t wait_ms, buffer_t *out);

typedef struct {
    int64_t number;
    fault_t fault; /* Its code is 0 if the call went well. */
    /* This is a JSON object. With a fault it has what the call printed, or is empty. */
    bytes_t result;
    bytes_t data;
    bool is_printed; /* The call goes on, and has just printed `data` to `stream`. */
    int stream;
    bool is_state; /* The call goes on, and `data` is the next piece of the state that it saves. */
} agent_reply_t;

/* Reads the body of a FRAME_REPLY. Returns false if that is malformed. */
bool agent_read_reply(bytes_t body, agent_reply_t *ret_reply);
