/* Packs and reads the envelope of the messages between a broker and its clients and workers. Both
 * ends use it, and docs/protocol.md describes it. A message is one ZeroMQ frame that holds one
 * msgpack map. A notice comes from a broker unasked, and gets no reply.
 *
 *     request   {v, id, op, token, args}
 *     reply     {v, id, ok}  or  {v, id, error: {code, message, retry_after_ms, printed}}
 *     notice    {v, notice}
 */
#pragma once
#include <zmq.h>

#include "proto/bounds.h"
#include "proto/operations.h"

typedef struct {
    zmq_msg_t frame;
    msgpack_unpacked unpacked;
    wire_t *envelope; /* NULL until the message is decoded */
    size_t cost;      /* the memory that it holds, in bytes */
} message_t;

typedef struct {
    char bytes[MESSAGE_ID_BYTES];
} message_id_t;

message_id_t message_id_new(void);

/* Identifies a call to a box or a service by its request's id and its resident's id. The broker and
 * the worker use it as the key of a hash table. */
typedef struct {
    char text[2 * MESSAGE_ID_BYTES + 24];
} call_key_t;

call_key_t message_call_key(bytes_t id, int64_t resident_id);

/* Receives the next message without waiting, or returns NULL if there is none. Any further frames
 * of a multipart message are discarded. */
message_t *message_receive(void *socket);
void message_destroy(message_t **self_p);
/* Decodes the frame. Returns -EPROTO for another version of the protocol, in which case the
 * envelope can still be read. */
int message_decode(message_t *self, fault_t *fault);

bool message_answers(const message_t *self, const message_id_t *id);
/* Returns a reply's `ok`, or NULL. */
wire_t *message_body(const message_t *self);
/* Turns an error reply back into the fault that it was made from. Returns 0 for any other
 * message. */
int message_fault(const message_t *self, fault_t *fault);
/* Returns how long a busy broker asks us to wait, or 0. */
int64_t message_retry_after_ms(const message_t *self);
/* Returns what a call to a box printed before it failed, as the payload of a JSON object. It is
 * absent for other errors. */
bytes_t message_printed(const message_t *self);

/* These convert a fault's code to the protocol's name for it, such as "not_found", and back. */
const char *message_error_name(int code);
int message_error_code(bytes_t name);

/* A request is sent again after message_silence_ms() without a reply, or RETRY_PAUSE_MS after a
 * transient error. */
int64_t message_silence_ms(op_t op);
#define RETRY_PAUSE_MS 100

/* On the Unix socket, a request with no token is the owner's, and one whose token is `true` is the
 * local bot's. Pass this very pointer as the token to send that. No text stands for it, so a
 * gateway cannot be made to send it. */
extern const char token_of_local_bot[];
#define LOCAL_BOT_NAME "local-mcp"

/* `arguments` and `body` are encoded maps. */
void message_pack_request(packer_t *out, const message_id_t *id, op_t op, const char *token,
                          bytes_t arguments);
/* As message_pack_request(), for a request that was first sent `age_ms` ago. */
void message_pack_repeat(packer_t *out, const message_id_t *id, op_t op, const char *token,
                         bytes_t arguments, int64_t age_ms);
int message_check_size(const packer_t *request, op_t op, fault_t *fault);
void message_pack_reply(packer_t *out, bytes_t id, bytes_t body);
void message_pack_error(packer_t *out, bytes_t id, const fault_t *fault, int64_t retry_after_ms,
                        bytes_t printed);
/* Packs the notice that tells a worker to sync now, because there is news for it. */
void message_pack_wake(packer_t *out);
bool message_is_wake(const message_t *self);
/* Opens the map of a notice that passes a request on to a resident's worker. */
void message_begin_order(packer_t *out);
bool message_is_order(const message_t *self);

/* The first frame of an event from zmq_socket_monitor(). */
typedef struct {
    uint16_t kind;
    uint32_t value;
} __attribute__((packed)) socket_event_t;

/* Receives the next event without waiting. Returns false if there is none. */
bool socket_event_receive(void *monitor, socket_event_t *ret_event);
