/* The `worker` commands, which manage the fleet's workers and their keys. A key's secret is made
 * here, and the fleet is sent only the public key. */
#include <poll.h>

#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/json.h"
#include "cli/view/table.h"
#include "cli/view/terminal.h"

#define LOOK_AGAIN_MS 100

static int fetch_workers(invocation_t *invocation, listing_t *workers)
{
    return listing_fetch(workers, &invocation->session, OP_worker_list, BYTES_NONE, SIZE_MAX,
                         &invocation->fault);
}

static int by_name(const void *a, const void *b)
{
    CLEANUP(memory_free)
    char *first = string_format("%.*s %.*s", WIRE_FORMAT(*(wire_t **)a, "enrolled_as"),
                                WIRE_FORMAT(*(wire_t **)a, "name"));
    CLEANUP(memory_free)
    char *second = string_format("%.*s %.*s", WIRE_FORMAT(*(wire_t **)b, "enrolled_as"),
                                 WIRE_FORMAT(*(wire_t **)b, "name"));
    return strverscmp(first, second);
}

static int command_worker_list(invocation_t *invocation)
{
    CLEANUP(listing_free) listing_t workers = {0};
    if (fetch_workers(invocation, &workers) < 0)
        return fault_code(&invocation->fault);
    if (workers.count > 1)
        qsort(workers.items, workers.count, sizeof(wire_t *), by_name);
    const bytes_t columns[] = {bytes_of("name"),   bytes_of("enrolled_as"), bytes_of("state"),
                               bytes_of("slots"),  bytes_of("jobs"),        bytes_of("labels"),
                               bytes_of("offers"), bytes_of("seen_at")};
    if (!invocation->json)
        table_print((rows_t){columns, ARRAY_LEN(columns), workers.items, workers.count});
    for (size_t i = 0; invocation->json && i < workers.count; i++) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{");
        json_add_members(&line, workers.items[i],
                         (const char *[]){"name", "enrolled_as", "state", "slots", "jobs", "labels",
                                          "offers", "isolation", "trouble", "seen_at", NULL});
        buffer_format(&line, "}");
        json_print(&line);
    }
    return STATUS_OK;
}

COMMAND(worker_list) = {
    .name = "worker list",
    .summary = "List the workers, and the keys that have none",
    .help = "  reflex worker list\n",
    .position = 420,
    .run = command_worker_list,
};

/* Appends NAME=VALUE as a shell reads it. The values have been checked, and none has a quote. */
static void add_setting(buffer_t *line, const char *name, const char *value)
{
    const char *quote = value && strpbrk(value, "[] \t\r\n") ? "'" : "";
    if (value)
        buffer_format(line, "%s=%s%s%s ", name, quote, value, quote);
}

static int command_worker_enroll(invocation_t *invocation)
{
    credential_t made = credential_make(CREDENTIAL_WORKER);
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    pack_binary(&arguments, "public_key", curve_key_bytes(made.public_key));
    if (invocation_pack_labels(invocation, &option_label, &arguments) < 0 ||
        invocation_check_worker_options(invocation) < 0 ||
        invocation_call(invocation, OP_worker_enroll, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);

    wire_t *enrolled = message_body(reply);
    CLEANUP(memory_free) char *key = credential_format(&made, wire_bytes(enrolled, "brokers_key"));
    CLEANUP(buffer_free) buffer_t brokers = {0};
    CLEANUP(buffer_free) buffer_t command = {0};
    WIRE_EACH (address, enrolled, "brokers")
        buffer_join(&brokers, ",", wire_as_bytes(address));
    /* The key goes in the worker's environment, so that it is in no list of processes. */
    add_setting(&command, "REFLEX_BROKER", brokers.data);
    add_setting(&command, "REFLEX_WORKER_KEY", key);
    add_setting(&command, "REFLEX_LABELS", invocation_option(invocation, &option_label));
    add_setting(&command, "REFLEX_SLOTS", invocation_option(invocation, &option_slots));
    buffer_format(&command, "reflex-worker");
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{");
        json_add_text(&line, "name", wire_bytes(enrolled, "name"));
        json_add_text(&line, "broker", buffer_bytes(&brokers));
        json_add_text(&line, "key", bytes_of(key));
        json_add_text(&line, "command", buffer_bytes(&command));
        buffer_format(&line, "}");
        json_print(&line);
    } else {
        terminal_print(PLAIN, "%s\n", command.data);
        terminal_note("run that on the new host; its key is enrolled as %.*s, and cannot be shown "
                      "again",
                      WIRE_FORMAT(enrolled, "name"));
    }
    if (brokers.data && strstr(brokers.data, "://127."))
        terminal_note("no other host can reach a 127. address; give --listen another for that");
    return STATUS_OK;
}

COMMAND(worker_enroll) = {
    .name = "worker enroll",
    .arguments = "[NAME]",
    .options = OPTIONS(&option_slots, &option_label),
    .summary = "Print the line that joins another host to the fleet",
    .help = "The line holds a new key, which is shown once. The fleet must be up with --listen.\n\n"
            "  reflex worker enroll build-2 --label gpu\n",
    .position = 430,
    .run = command_worker_enroll,
};

static int command_worker_label(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    pack_array(&arguments, "labels");
    for (size_t i = 1; i < invocation->argument_count; i++)
        pack_string(&arguments, NULL, invocation->arguments[i]);
    pack_end(&arguments);
    if (invocation_call(invocation, OP_worker_label, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);

    CLEANUP(buffer_free) buffer_t labels = {0};
    WIRE_EACH (label, message_body(reply), "labels")
        buffer_join(&labels, ",", wire_as_bytes(label));
    if (invocation->json)
        json_print_wire(message_body(reply));
    else
        terminal_print(PLAIN, "Workers with the key %s may declare %s.\n", invocation->arguments[0],
                       labels.data ? labels.data : "no label");
    return STATUS_OK;
}

COMMAND(worker_label) = {
    .name = "worker label",
    .arguments = "NAME [LABEL...]",
    .options = OPTIONS(&option_reason),
    .summary = "Say which labels the workers of a key may declare",
    .help = "These replace the key's labels. A worker that declares any other in REFLEX_LABELS "
            "gets no\n"
            "jobs, and those that it has run again elsewhere.\n\n"
            "  reflex worker label build-2 gpu big\n",
    .position = 440,
    .run = command_worker_label,
};

static int call_on_name(invocation_t *invocation, op_t op, message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    return invocation_call(invocation, op, &arguments, ret_reply);
}

static int command_worker_revoke(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (call_on_name(invocation, OP_worker_revoke, &reply) < 0)
        return fault_code(&invocation->fault);
    if (invocation->json)
        json_print_wire(message_body(reply));
    else
        terminal_print(PLAIN, "The key %s %s.\n", invocation->arguments[0],
                       wire_bool(message_body(reply), "changed") ? "is revoked"
                                                                 : "was revoked already");
    return STATUS_OK;
}

COMMAND(worker_revoke) = {
    .name = "worker revoke",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Make a worker's key useless, and end its connection",
    .help = "Its jobs run again elsewhere.\n\n"
            "  reflex worker revoke build-2 --reason 'the host is retired'\n",
    .position = 470,
    .run = command_worker_revoke,
};

/* Returns how many jobs and services are held by the workers that the reply `changed` names. */
static int64_t count_jobs(invocation_t *invocation, wire_t *changed)
{
    CLEANUP(listing_free) listing_t workers = {0};
    if (fetch_workers(invocation, &workers) < 0)
        return fault_code(&invocation->fault);
    int64_t jobs = 0;
    WIRE_EACH (named, changed, "workers")
        for (size_t i = 0; i < workers.count; i++)
            if (bytes_equal(wire_bytes(named, "name"), wire_bytes(workers.items[i], "name")))
                jobs += wire_int(workers.items[i], "jobs") + wire_int(workers.items[i], "services");
    return jobs;
}

static int set_drained(invocation_t *invocation, op_t op, const char *result)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (call_on_name(invocation, op, &reply) < 0)
        return fault_code(&invocation->fault);
    int64_t jobs = 0;
    while (invocation_option(invocation, &option_wait) &&
           (jobs = count_jobs(invocation, message_body(reply))) > 0)
        poll(NULL, 0, LOOK_AGAIN_MS);
    if (jobs < 0)
        return (int)jobs;
    WIRE_EACH (worker, message_body(reply), "workers") {
        if (invocation->json)
            json_print_wire(worker);
        else
            terminal_print(PLAIN, "%.*s %s.\n", WIRE_FORMAT(worker, "name"), result);
    }
    return STATUS_OK;
}

static int command_worker_drain(invocation_t *invocation)
{
    return set_drained(invocation, OP_worker_drain,
                       invocation_option(invocation, &option_wait) ? "is empty, and takes no jobs"
                                                                   : "takes no more jobs");
}

COMMAND(worker_drain) = {
    .name = "worker drain",
    .arguments = "NAME",
    .options = OPTIONS(&option_wait, &option_reason),
    .summary = "Give a worker no more jobs; those that it has finish",
    .help =
        "NAME is a worker's, a host's or a key's. That lasts until `worker resume`, or until the\n"
        "worker starts again. Its services move to other workers, with their state. With --wait,\n"
        "returns once it has no jobs and no services.\n\n"
        "  reflex worker drain build-2 --wait\n",
    .position = 450,
    .run = command_worker_drain,
};

static int command_worker_resume(invocation_t *invocation)
{
    return set_drained(invocation, OP_worker_resume, "takes jobs");
}

COMMAND(worker_resume) = {
    .name = "worker resume",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Have a drained worker take jobs again",
    .help = "  reflex worker resume build-2\n",
    .position = 460,
    .run = command_worker_resume,
};
