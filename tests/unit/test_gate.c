#include "worker/grants/gate.h"

#include <arpa/inet.h>
#include <net/ethernet.h>

#include "unit.h"
#include "worker/channel.h"

#define HOST "198.51.100.1"
#define FRAME_BYTES 42

static void make_frame(char *frame, unsigned type, const char *to, int protocol, int port,
                       int fragment)
{
    memset(frame, 0, FRAME_BYTES);
    memcpy(frame + 12, &(uint16_t){htons(type)}, 2);
    frame[14] = 0x45;
    memcpy(frame + 20, &(uint16_t){htons(fragment)}, 2);
    frame[23] = (char)protocol;
    inet_pton(AF_INET, to, frame + 30);
    memcpy(frame + 36, &(uint16_t){htons(port)}, 2);
}

TEST(test_destinations)
{
    static const struct {
        const char *name, *to;
        bool allowed;
        int protocol, port, fragment;
        unsigned type;
    } rows[] = {
        {"another host", "198.51.100.2", true},
        {"a private network", "10.0.0.1", true},
        {"the last before multicast", "223.255.255.255", true},
        {"the host", HOST, false},
        {"the host's name server", HOST, false, IPPROTO_UDP, 53},
        {"loopback", "127.9.9.9", false},
        {"this host", "0.0.0.0", false},
        {"link-local", "169.254.1.1", false},
        {"multicast", "224.0.0.1", false},
        {"broadcast", "255.255.255.255", false},
        {"a name query", CELL_GATEWAY, true, IPPROTO_UDP, 53},
        {"another port of the gateway", CELL_GATEWAY, false, IPPROTO_UDP, 54},
        {"TCP to the gateway", CELL_GATEWAY, false, IPPROTO_TCP, 53},
        {"a fragment that looks like a query", CELL_GATEWAY, false, IPPROTO_UDP, 53, 1},
        {"ARP", HOST, true, .type = ETHERTYPE_ARP},
        {"IPv6", "198.51.100.2", false, .type = ETHERTYPE_IPV6},
        {"a VLAN", "198.51.100.2", false, .type = ETHERTYPE_VLAN},
    };
    in_addr_t host = inet_addr(HOST);
    for (EACH_ROW(row, rows)) {
        char frame[FRAME_BYTES];
        make_frame(frame, row->type ? row->type : ETHERTYPE_IP, row->to, row->protocol, row->port,
                   row->fragment);
        expect_int(row->name, gate_allows((bytes_t){frame, sizeof(frame)}, &host, 1), row->allowed);
    }
}

TEST(test_a_query_that_is_cut_short)
{
    char frame[FRAME_BYTES];
    make_frame(frame, ETHERTYPE_IP, CELL_GATEWAY, IPPROTO_UDP, 53, 0);
    for (int size = 0; size <= FRAME_BYTES; size++) {
        CLEANUP(memory_free) char *exact = exact_copy((bytes_t){frame, size});
        expect_int(round_name(size), gate_allows((bytes_t){exact, size}, NULL, 0), size >= 38);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_destinations),
        cmocka_unit_test(test_a_query_that_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
