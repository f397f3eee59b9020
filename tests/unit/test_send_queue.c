#include "broker/edge/send_queue.h"

#include "unit.h"

/* A peer's routing id is one letter. */
typedef struct {
    int room[UCHAR_MAX]; /* negative if it is gone */
    buffer_t sent;       /* the first byte of each message */
} peers_t;

static int deliver(void *context, const peer_t *peer, bytes_t message)
{
    peers_t *self = context;
    int *room = &self->room[(unsigned char)peer->routing_id[0]];
    if (*room <= 0)
        return *room < 0 ? -EHOSTUNREACH : -EAGAIN;
    --*room;
    buffer_add(&self->sent, bytes_slice(message, 0, 1));
    return 0;
}

static const peer_t a = {.routing_id = "a", .size = 1}, b = {.routing_id = "b", .size = 1};

TEST(test_a_full_peer_holds_up_no_other)
{
    peers_t peers = {.room['a'] = 1};
    CLEANUP(send_queue_destroy) send_queue_t *queue = send_queue_new(deliver, &peers);
    send_queue_send(queue, &a, bytes_of("1"), 0);
    send_queue_send(queue, &a, bytes_of("2"), 0);
    send_queue_send(queue, &b, bytes_of("x"), 0);
    send_queue_send(queue, &a, bytes_of("3"), 0);
    peers.room['b'] = 1;
    assert_true(send_queue_flush(queue, 10) < INT64_MAX);
    peers.room['a'] = 9;
    assert_true(send_queue_flush(queue, 20) == INT64_MAX);
    expect_bytes("sent", buffer_bytes(&peers.sent), bytes_of("1x23"));
    buffer_free(&peers.sent);
}

TEST(test_the_old_the_excess_and_the_orphaned_are_dropped)
{
    peers_t peers = {0};
    CLEANUP(send_queue_destroy) send_queue_t *queue = send_queue_new(deliver, &peers);
    CLEANUP(buffer_free) buffer_t half = {0};
    add_repeated(&half, "h", SEND_QUEUE_BYTES_MAX / 2);
    send_queue_send(queue, &a, buffer_bytes(&half), 5);
    send_queue_send(queue, &a, bytes_of("old"), 0);
    send_queue_send(queue, &b, bytes_of("orphan"), 5);
    send_queue_send(queue, &a, buffer_bytes(&half), 5);
    peers.room['a'] = 9;
    peers.room['b'] = -1;
    assert_true(send_queue_flush(queue, SEND_QUEUE_AGE_MS_MAX) == INT64_MAX);
    expect_bytes("sent", buffer_bytes(&peers.sent), bytes_of("h"));
    buffer_free(&peers.sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_full_peer_holds_up_no_other),
        cmocka_unit_test(test_the_old_the_excess_and_the_orphaned_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
