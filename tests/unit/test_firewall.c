#include "worker/grants/firewall.h"

#include <arpa/inet.h>
#include <net/ethernet.h>

#include "unit.h"
#include "worker/channel.h"

#define HOST "192.0.3.1"
#define PUBLIC "192.0.3.2"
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
        {"another host", PUBLIC, true},
        {"a private network", "10.0.0.1", false},
        {"a listed one", "10.1.0.1", true},
        {"the host in a listed one", "10.1.0.9", false},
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
        {"IPv6", PUBLIC, false, .type = ETHERTYPE_IPV6},
        {"a VLAN", PUBLIC, false, .type = ETHERTYPE_VLAN},
    };
    CLEANUP(networks_free) networks_t listed = {0};
    assert_int_equal(networks_parse(&listed, "10.1.0.0/16", &(fault_t){0}), 0);
    firewall_t firewall = {&listed, (in_addr_t[]){inet_addr(HOST), inet_addr("10.1.0.9")}, 2};
    for (EACH_ROW(row, rows)) {
        char frame[FRAME_BYTES];
        make_frame(frame, row->type ? row->type : ETHERTYPE_IP, row->to, row->protocol, row->port,
                   row->fragment);
        expect_int(row->name,
                   firewall_judge(&firewall, (bytes_t){frame, sizeof(frame)}).reach == REACH_OPEN,
                   row->allowed);
    }
}

TEST(test_a_query_that_is_cut_short)
{
    char frame[FRAME_BYTES];
    make_frame(frame, ETHERTYPE_IP, CELL_GATEWAY, IPPROTO_UDP, 53, 0);
    for (int size = 0; size <= FRAME_BYTES; size++) {
        CLEANUP(memory_free) char *exact = exact_copy((bytes_t){frame, size});
        CLEANUP(buffer_free) buffer_t refusal = {0};
        firewall_decision_t decision =
            firewall_judge(&(firewall_t){&(networks_t){0}}, (bytes_t){exact, size});
        expect_int(round_name(size), decision.reach == REACH_OPEN, size >= 38);
        firewall_add_refusal((bytes_t){exact, size}, &refusal);
        expect_int(round_name(size), refusal.size, size >= 34 ? size + 28 : 0);
    }
}

TEST(test_the_edges_of_each_range)
{
    static const struct {
        const char *first, *last;
        reach_t reach;
    } rows[] = {
        {"10.0.0.0", "10.255.255.255", REACH_PRIVATE},
        {"100.64.0.0", "100.127.255.255", REACH_PRIVATE},
        {"127.0.0.0", "127.255.255.255", REACH_NEVER},
        {"168.63.129.16", "168.63.129.16", REACH_PRIVATE},
        {"169.254.0.0", "169.254.255.255", REACH_NEVER},
        {"172.16.0.0", "172.31.255.255", REACH_PRIVATE},
        {"192.0.0.0", "192.0.0.255", REACH_PRIVATE},
        {"192.0.2.0", "192.0.2.255", REACH_PRIVATE},
        {"192.88.99.0", "192.88.99.255", REACH_PRIVATE},
        {"192.168.0.0", "192.168.255.255", REACH_PRIVATE},
        {"198.18.0.0", "198.19.255.255", REACH_PRIVATE},
        {"198.51.100.0", "198.51.100.255", REACH_PRIVATE},
        {"203.0.113.0", "203.0.113.255", REACH_PRIVATE},
    };
    networks_t none = {0};
    CLEANUP(networks_free) networks_t all = {0};
    assert_int_equal(networks_parse(&all, "0.0.0.0/0", &(fault_t){0}), 0);
    for (EACH_ROW(row, rows)) {
        in_addr_t first = inet_addr(row->first), last = inet_addr(row->last);
        expect_int(row->first, networks_reach(&none, htonl(ntohl(first) - 1)), REACH_OPEN);
        expect_int(row->first, networks_reach(&none, first), row->reach);
        expect_int(row->last, networks_reach(&none, last), row->reach);
        expect_int(row->last, networks_reach(&none, htonl(ntohl(last) + 1)), REACH_OPEN);
        expect_int(row->first, networks_reach(&all, first),
                   row->reach == REACH_NEVER ? REACH_NEVER : REACH_OPEN);
    }
    assert_int_equal(networks_reach(&none, inet_addr("240.0.0.0")), REACH_PRIVATE);
    assert_int_equal(networks_reach(&all, inet_addr("239.255.255.255")), REACH_NEVER);
    assert_int_equal(networks_reach(&all, INADDR_BROADCAST), REACH_NEVER);
}

TEST(test_what_an_operator_lists)
{
    static const struct {
        const char *text;
        size_t count;
        const char *complaint;
    } rows[] = {
        {" ,", 0},
        {"10.1.0.0/16, 192.168.5.7\r", 2},
        {"10.1.0.5/16", 0, "10.1.0.5 or 10.1.0.0/16"},
        {"10.1.0.0/33", 0, "not an IPv4"},
        {"10.1.0.0/", 0, "not an IPv4"},
        {"10/8", 0, "not an IPv4"},
        {"fd00::/8", 0, "not an IPv4"},
        {"10.0.0.0/8,169.254.1.0/24", 1, "cannot be opened"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(networks_free) networks_t listed = {0};
        fault_t fault;
        expect_int(row->text, networks_parse(&listed, row->text, &fault),
                   row->complaint ? -EINVAL : 0);
        expect_int(row->text, listed.count, row->count);
        if (row->complaint)
            expect_mention(row->text, fault.message, row->complaint);
    }
}

TEST(test_any_listed_range_is_read_back)
{
    uint32_t random = 1;
    for (int round = 0; round < 1000; round++) {
        random = random * 1664525 + 1013904223;
        uint32_t bits = 9 + round % 24, size = 1U << (32 - bits);
        uint32_t first = (10U << 24 | random >> 8) & -size;
        CLEANUP(memory_free)
        char *text =
            string_format("10.%u.%u.%u/%u", first >> 16 & 255, first >> 8 & 255, first & 255, bits);
        CLEANUP(networks_free) networks_t listed = {0};
        expect_int(text, networks_parse(&listed, text, &(fault_t){0}), 0);
        expect_int(text, networks_reach(&listed, htonl(first + size - 1)), REACH_OPEN);
        expect_int(text, networks_reach(&listed, htonl(first ^ size)), REACH_PRIVATE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_destinations),
        cmocka_unit_test(test_a_query_that_is_cut_short),
        cmocka_unit_test(test_the_edges_of_each_range),
        cmocka_unit_test(test_what_an_operator_lists),
        cmocka_unit_test(test_any_listed_range_is_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
