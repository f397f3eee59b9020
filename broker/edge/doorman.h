/* The thread that decides who may be connected over TCP. It is the ZAP handler, which lets in the
 * keys that the database has in force; and it ends the connections of those that no longer are. */
#pragma once
#include "broker/call.h"

typedef struct doorman doorman_t;

/* Before the TCP socket is bound: without a handler, ZeroMQ lets every key in. */
int doorman_new(const settings_t *settings, doorman_t **ret_doorman, fault_t *fault);
void doorman_destroy(doorman_t **self_p);

/* Fills in who sent a frame that came over TCP. False if the doorman did not let it in. */
bool doorman_identify(doorman_t *self, const zmq_msg_t *frame, peer_t *peer);
