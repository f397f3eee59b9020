/* The thread that decides who may be connected over TCP. It is ZeroMQ's authentication (ZAP)
 * handler, and lets in the CURVE keys of the tokens and workers that are in force. Twice a second
 * it also ends the connections whose keys have been revoked. */
#pragma once
#include "broker/call.h"

typedef struct authenticator authenticator_t;

/* Call this before the TCP socket is bound. Without a handler, ZeroMQ lets every key in. */
int authenticator_new(const settings_t *settings, authenticator_t **ret_authenticator,
                      fault_t *fault);
void authenticator_destroy(authenticator_t **self_p);

/* Fills in who sent a frame that came over TCP, for the loop. Returns false if the authenticator
 * did not let that sender in. */
bool authenticator_identify(authenticator_t *self, const zmq_msg_t *frame, peer_t *peer);
