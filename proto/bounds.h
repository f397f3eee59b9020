/* The protocol's fixed limits, which both ends of a connection compile in. proto/operations.def
 * applies most of them to fields. The limits that an operator can change are in base/settings.h. */
#pragma once
#include "base/name.h"

#define PROTOCOL_VERSION 1

#define MESSAGE_BYTES_MAX MIB
/* A sender stops adding items to a message at this size, which leaves room for the largest single
 * item. */
#define MESSAGE_BYTES_FULL (768 * KIB)
#define MESSAGE_DEPTH_MAX 16
/* Decoding costs 24 bytes for each value, however short it is on the wire. */
#define MESSAGE_VALUES_MAX 131072
#define MESSAGE_ID_BYTES 16

/* These are the statuses with which a broker refuses a CURVE handshake. The second means that it
 * could not ask the database about the key. */
#define HANDSHAKE_UNKNOWN_KEY 400
#define HANDSHAKE_CANNOT_TELL 500
/* Either end gives up a TCP connection whose data has gone unacknowledged this long. */
#define UNACKNOWLEDGED_MS_MAX 5000

#define KEY_BYTES_MAX 256
#define REASON_BYTES_MAX 1024
#define WAIT_MS_MAX 60000

#define SUBMIT_RUNS_MAX 4096
#define GET_RUNS_MAX 256
#define CANCEL_RUNS_MAX 4096
#define LIST_ROWS_MAX 500
#define ACTIVITY_STEP_S_MAX 120
#define REPORT_ROWS_MAX 1000
#define REPORT_MS_MAX 60000

#define MISSING_HASHES_MAX 4096
#define THRESHOLDS_FILE_BYTES_MAX (512 * KIB)
#define PROMPT_BYTES_MAX (256 * KIB)
#define WORDS_MAX 4096
#define WORD_BYTES_MAX (64 * KIB)
#define VARIABLES_BYTES_MAX (128 * KIB)  /* the variables of a CI job or a box, as JSON */
#define JOB_SECRETS_BYTES_MAX (96 * KIB) /* all the secrets of one job, as JSON */
#define PROJECT_ITEMS_MAX 128            /* the hosts of a project, its tokens, or its bots */
#define COMMIT_MESSAGE_BYTES_MAX (16 * KIB)
#define LAND_PATCHES_MAX 256 /* the patches of one request to land */
#define STRATEGIES_MAX 256
#define SHARDS_MAX 256
#define GOAL_BYTES_MAX (16 * KIB)
#define REPLAY_INPUTS_MAX 1000
#define BUILD_TRIES_MAX 10

/* worker.sync, in which a worker reports results, renews its leases and takes new jobs. */
#define SYNC_JOBS_MAX 64
#define HEARTBEATS_A_LEASE 5
#define SYNC_HELD_MAX 4096
#define SYNC_ITEMS_MAX 1024
#define OFFERS_MAX 256
#define PINNED_BYTES_MAX (16 * KIB)

#define LOG_CHUNK_BYTES_MAX (64 * KIB)
#define ERROR_TYPE_BYTES_MAX 256
#define ERROR_MESSAGE_BYTES_MAX (8 * KIB)
#define TRACEBACK_BYTES_MAX (16 * KIB)
#define WARNING_BYTES_MAX 512
#define WARNINGS_MAX 16

/* Boxes and services. */
#define PIECE_BYTES_MAX (512 * KIB) /* a part of a file or a web page, in one message */
#define PATH_BYTES_MAX (4 * KIB)
#define BOX_LIST_MAX 1000
#define BOX_KEY_DIGITS 40
#define STANDING_BYTES_MAX (32 * KIB)
/* A service's saved state travels in pieces. The last is for the headers of its children. */
#define STATE_BYTES_MAX (16 * MIB)
#define STATE_PIECES_MAX (STATE_BYTES_MAX / PIECE_BYTES_MAX + 1)
#define RESIDENT_LOG_BYTES_MAX (32 * KIB)
/* A client resends a relayed request for at most RELAYED_PATIENCE_MS after it last heard that the
 * request was pending. A worker remembers the request for longer, RELAYED_MEMORY_MS, so no request
 * is carried out twice. */
#define RELAYED_PATIENCE_MS 60000
#define RELAYED_MEMORY_MS ((int64_t)3 * RELAYED_PATIENCE_MS)
/* A worker sends resident.attach to each broker this often, so that the broker can relay calls to
 * it. */
#define ATTACH_EVERY_MS 5000
