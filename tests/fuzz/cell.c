/* What a cell sends its worker: frames on its channel, its two streams, and Ethernet. The first
 * byte is the size of the pieces that it arrives in, and the second the job's kind. */
#include "base/json_scan.h"
#include "base/text.h"
#include "fuzz.h"
#include "worker/grants/firewall.h"
#include "worker/resident/agent.h"
#include "worker/slot/logs.h"
#include "worker/slot/outcome.h"

#define OUTPUT_BYTES_MAX 2048
#define LOG_BYTES_MAX 256
/* For the mark where a log is cut. */
#define MARK_BYTES_MAX 256

static void trust_text(const buffer_t *text, size_t size_max)
{
    assert(text->size <= size_max && text_is_clean(buffer_bytes(text)));
}

static void feed_channel(bytes_t rest, size_t piece, uint8_t kind)
{
    static const settings_t settings = {.json_depth = 8};
    CLEANUP(report_free)
    report_t report = {.output_bytes_max = OUTPUT_BYTES_MAX, .expects_code = kind & 1};
    while (rest.size > 0 && report_feed(&report, bytes_slice(rest, 0, piece)))
        rest = bytes_slice(rest, piece, SIZE_MAX);
    outcome_decide(&(terms_t){&settings, kind & 2}, &(control_t){0}, &report);

    assert(report.outcome != OUTCOME_NONE && report.outcome != OUTCOME_LOST &&
           report.outcome != OUTCOME_CANCELLED);
    assert(report.output.size <= OUTPUT_BYTES_MAX && report.question.size <= QUESTION_BYTES_MAX);
    assert(!report.output.data ||
           json_scan_whole(&(json_scan_t){buffer_bytes(&report.output), 8}, NULL) == 0);
    trust_text(&report.error_type, ERROR_TYPE_BYTES_MAX);
    trust_text(&report.error_message, ERROR_MESSAGE_BYTES_MAX);
    trust_text(&report.traceback, TRACEBACK_BYTES_MAX);
    for (size_t i = 0; i < report.warning_count; i++)
        trust_text(&report.warnings[i], WARNING_BYTES_MAX);
}

static void feed_agent(bytes_t body)
{
    agent_reply_t reply;
    if (agent_read_reply(body, &reply) && !reply.fault.code)
        assert(text_is_clean(reply.result) && reply.data.size <= PIECE_BYTES_MAX);
}

static void keep(void *kept, int stream, bytes_t chunk)
{
    (void)stream;
    buffer_add(kept, chunk);
}

static void feed_stream(bytes_t all, size_t piece)
{
    CLEANUP(buffer_free) buffer_t kept = {0};
    logs_t logs = {LOG_BYTES_MAX, keep, &kept, STREAM_STDOUT};
    for (size_t at = 0; at < all.size; at += piece)
        logs_add(&logs, bytes_slice(all, at, piece));
    logs_finish(&logs);
    assert(kept.size <= LOG_BYTES_MAX + MARK_BYTES_MAX);
    assert(all.size > LOG_BYTES_MAX || all.size == 0 || bytes_equal(buffer_bytes(&kept), all));
}

static void feed_tap(bytes_t frame)
{
    enum {
        TYPE = 12,
        DESTINATION = 30
    };
    static const char host[] = {11, 1, 2, 3};
    in_addr_t address;
    memcpy(&address, host, sizeof(address));
    CLEANUP(buffer_free) buffer_t refusal = {0};
    firewall_add_refusal(frame, &refusal);
    if (firewall_judge(&(firewall_t){&(networks_t){0}, &address, 1}, frame).reach == REACH_OPEN &&
        frame.data[TYPE + 1] == 0)
        assert(frame.data[DESTINATION] != 127 && memcmp(frame.data + DESTINATION, host, 4) != 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bytes_t rest = {(const char *)data, size};
    size_t piece = 1 + take_byte(&rest);
    uint8_t kind = take_byte(&rest);
    feed_channel(rest, piece, kind);
    feed_stream(rest, piece);
    feed_tap(rest);
    feed_agent(rest);
    return 0;
}
