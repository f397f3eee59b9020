#include "cli/batch.h"

#include <signal.h>
#include <stdio.h>

#include "cli/interrupt.h"
#include "cli/view/terminal.h"
#include "cli/workspace/derived.h"
#include "cli/workspace/reflex_file.h"

void batch_free(batch_t *self)
{
    free(self->ids);
    free(self->is_own);
}

int batch_parse_ids(batch_t *self)
{
    invocation_t *invocation = self->invocation;
    self->ids = memory_new(invocation->argument_count, sizeof(*self->ids));
    for (; self->count < invocation->argument_count; self->count++)
        if (settings_parse_number("a run's id", invocation->arguments[self->count], 1, INT64_MAX,
                                  &self->ids[self->count], &invocation->fault) < 0)
            return -EINVAL;
    return 0;
}

static void pack_program(const batch_t *self, packer_t *out, const target_t *target)
{
    pack_map(out, NULL);
    target_pack(target, out);
    pack_bool(out, "simulate", self->simulate);
    pack_end(out);
}

/* Packs the next runs, as many as fit in one request, and returns their number. */
static int pack_runs(const batch_t *self, packer_t *out, const targets_t *targets, inputs_t *inputs,
                     fault_t *fault)
{
    client_t *client = self->invocation->session.client;
    size_t first = self->count;
    CLEANUP(packer_free) packer_t programs = {0};
    CLEANUP(buffer_free) buffer_t payload = {0};
    pack_array(&programs, NULL);
    pack_array(out, "runs");
    for (size_t i = first;
         i < targets->count * inputs->count && packer_count(out) < SUBMIT_RUNS_MAX &&
         out->buffer.size + programs.buffer.size < MESSAGE_BYTES_FULL;
         i++) {
        if (i == first || i % inputs->count == 0)
            pack_program(self, &programs, &targets->items[i / inputs->count]);
        bytes_t input;
        if (inputs_next(inputs, &input, fault) < 0 ||
            payload_make(client_chunks(client), input, &payload, fault) < 0)
            return fault_code(fault);
        pack_map(out, NULL);
        pack_int(out, "program", (int64_t)packer_count(&programs) - 1);
        pack_binary(out, "inputs", buffer_bytes(&payload));
        pack_end(out);
    }
    int count = (int)packer_count(out);
    pack_end(out);
    pack_end(&programs);
    pack_encoded(out, "programs", packer_bytes(&programs));
    return count;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Ids grow, so the runs that a key has found again are those with the lowest. */
static int64_t last_repeated_id(const int64_t *ids, size_t count, size_t repeated)
{
    if (repeated == 0 || count == 0)
        return 0;
    CLEANUP(memory_free) int64_t *sorted = memory_new(count, sizeof(*ids));
    qsort(memcpy(sorted, ids, count * sizeof(*ids)), count, sizeof(*ids), compare_ids);
    return sorted[MIN(repeated, count) - 1];
}

static void take_ids(batch_t *self, wire_t *reply)
{
    size_t first = self->count, count = wire_count(reply, "ids");
    self->ids = memory_resize(self->ids, first + count, sizeof(*self->ids));
    self->is_own = memory_resize(self->is_own, first + count, sizeof(*self->is_own));
    WIRE_EACH (id, reply, "ids")
        self->ids[self->count++] = wire_as_int(id);
    int64_t last_repeated = last_repeated_id(self->ids + first, count, wire_int(reply, "repeated"));
    for (size_t i = first; i < self->count; i++)
        self->is_own[i] = self->ids[i] > last_repeated;
}

/* After the fleet has accepted only part of a request, goes back to the first input that it left
 * out. */
static int resume_inputs(inputs_t *inputs, inputs_place_t first, size_t accepted, fault_t *fault)
{
    inputs->place = first;
    for (bytes_t input; accepted > 0; accepted--)
        if (inputs_next(inputs, &input, fault) < 0)
            return fault_code(fault);
    return 0;
}

static int submit_more(batch_t *self, const targets_t *targets, inputs_t *inputs)
{
    invocation_t *invocation = self->invocation;
    fault_t *fault = &invocation->fault;
    const char *key = invocation_option(invocation, &option_key);
    int64_t timeout_ms = 0;
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    inputs_place_t first = inputs->place;
    int packed;
    pack_map(&arguments, NULL);
    if (invocation_timeout(invocation, &timeout_ms) < 0 ||
        invocation_pack_labels(invocation, &option_on, &arguments) < 0 ||
        (packed = pack_runs(self, &arguments, targets, inputs, fault)) < 0)
        return fault_code(fault);
    pack_int(&arguments, "timeout_ms", timeout_ms);
    pack_bool(&arguments, "verified", self->verified);
    pack_string(&arguments, "key", key);
    pack_int(&arguments, "position", (int64_t)self->count);
    pack_int(&arguments, "total", (int64_t)(targets->count * inputs->count));
    pack_bool(&arguments, "in_part", true);
    pack_end(&arguments);
    if (session_call(&invocation->session, OP_run_submit, &arguments, &reply, fault) < 0)
        return fault_code(fault);

    if (self->count == 0 && wire_int(message_body(reply), "repeated") > 0)
        terminal_note("the key '%s' has been used before; these are the runs from then", key);
    if (self->count == 0)
        invocation_note_unplaced(invocation, message_body(reply));
    take_ids(self, message_body(reply));
    size_t accepted = wire_count(message_body(reply), "ids");
    return accepted < (size_t)packed ? resume_inputs(inputs, first, accepted, fault) : 0;
}

static bool wait_while_busy(void *context, const char *why, int64_t retry_after_ms)
{
    batch_t *self = context;
    if (!self->has_waited)
        terminal_note("%s; the rest are submitted as there is room", why);
    self->has_waited = true;
    return !interrupt_wait(retry_after_ms);
}

int batch_submit(batch_t *self, const targets_t *targets, inputs_t *inputs)
{
    session_t *session = &self->invocation->session;
    fault_t *fault = &self->invocation->fault;
    const char *key = invocation_option(self->invocation, &option_key);
    if (key && !key[0])
        return fault_set(fault, -EINVAL, "--key is empty; give it a value, or leave it out");
    if (session_connect(session, fault) < 0)
        return fault_code(fault);

    /* A request is completed even after Ctrl-C, because only its reply says which runs to
     * cancel. */
    interrupt_catch(SIGINT);
    size_t total = targets->count * inputs->count;
    if (!invocation_option(self->invocation, &option_no_wait))
        client_set_while_busy(session->client, wait_while_busy, self);
    int r = 0;
    while (r == 0 && self->count < total && !interrupt_wait(0))
        r = submit_more(self, targets, inputs);
    client_set_while_busy(session->client, NULL, NULL);
    if (interrupt_wait(0))
        return fault_set(fault, -EINTR, "interrupted");
    if (r < 0 && r != -ENOTCONN && r != -EEXIST && self->count > 0)
        fault_prepend(fault, "only the first %zu of %zu runs were accepted", self->count, total);
    if (r < 0)
        return r;
    client_set_interrupt(session->client, interrupt_fd());
    return 0;
}

/* Makes a request that names up to `count_max` of the runs, from the index `first` on. */
static int ask_about(const batch_t *self, op_t op, size_t first, size_t count_max, int64_t wait_ms,
                     message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "wait_ms", wait_ms);
    pack_array(&arguments, "ids");
    for (size_t i = first; i < MIN(self->count, first + count_max); i++)
        pack_int(&arguments, NULL, self->ids[i]);
    pack_end(&arguments);
    pack_end(&arguments);
    return session_call(&self->invocation->session, op, &arguments, ret_reply,
                        &self->invocation->fault);
}

/* Brings the workspace into line with what a run says of its reflex. Most runs of a batch say the
 * same as the run before, which `last_seen` remembers, and those cost nothing. */
static void follow_in_workspace(session_t *session, wire_t *fields, buffer_t *last_seen)
{
    bytes_t name = wire_bytes(fields, "reflex"), state = wire_bytes(fields, "version_state");
    bytes_t hash = wire_bytes(fields, "source_hash");
    CLEANUP(buffer_free) buffer_t seen = {0};
    buffer_add(&seen, hash);
    buffer_format(&seen, "%.*s/%.*s", BYTES_FORMAT(name), BYTES_FORMAT(state));
    if (bytes_equal(buffer_bytes(&seen), buffer_bytes(last_seen)))
        return;
    buffer_set(last_seen, buffer_bytes(&seen));
    if (bytes_is(state, "quarantined") && !bytes_is(wire_bytes(fields, "outcome"), "refused") &&
        kinds[kind_parse(wire_bytes(fields, "kind"))].executes)
        terminal_note("%.*s %.*s is now quarantined; change the file, or `reflex release` it",
                      BYTES_FORMAT(name), BYTES_FORMAT(wire_bytes(fields, "version")));
    if (name.data && reflex_file_is_misplaced(session->root, name, state, hash))
        derived_follow(session, name, DERIVED_TRUST | DERIVED_CHANGELOG);
    else if (name.data && hash.data && wire_get(fields, "version"))
        derived_follow_version(session, name, wire_bytes(fields, "version"), hash);
}

int batch_collect(batch_t *self, bool wait, batch_visit_t *visit, void *context)
{
    session_t *session = &self->invocation->session;
    fault_t *fault = &self->invocation->fault;
    if (session_connect(session, fault) < 0)
        return fault_code(fault);
    if (wait) {
        interrupt_catch(SIGINT);
        client_set_interrupt(session->client, interrupt_fd());
    }
    CLEANUP(buffer_free) buffer_t last_seen = {0};
    int64_t started_ms = clock_ms();
    while (self->delivered < self->count) {
        fflush(stdout);
        if (wait && self->count > 1)
            terminal_progress(self->delivered, self->count, clock_ms() - started_ms);
        CLEANUP(message_destroy) message_t *reply = NULL;
        int r = ask_about(self, OP_run_get, self->delivered, GET_RUNS_MAX,
                          wait ? CLIENT_WAIT_MS : 0, &reply);
        terminal_clear_progress();
        if (r < 0)
            return r;
        if (wire_count(message_body(reply), "runs") == 0)
            session_count_empty_wait(session);
        WIRE_EACH (fields, message_body(reply), "runs") {
            CLEANUP(run_free) run_t run = {fields};
            r = run_complete(&run, session->client, fault);
            if (r == 0)
                r = visit(context, &run);
            if (r < 0)
                return r;
            self->status = MAX(self->status, r);
            self->delivered++;
            self->has_plain_runs |= kind_parse(wire_bytes(fields, "kind")) == KIND_RUN;
            follow_in_workspace(session, fields, &last_seen);
        }
    }
    return self->status;
}

int batch_check_exists(const batch_t *self, size_t index)
{
    return ask_about(self, OP_run_get, index, 1, 0, NULL);
}

int batch_cancel(batch_t *self, bool *cancelled)
{
    for (size_t first = self->delivered; first < self->count; first += CANCEL_RUNS_MAX) {
        CLEANUP(message_destroy) message_t *reply = NULL;
        int r = ask_about(self, OP_run_cancel, first, CANCEL_RUNS_MAX, 0, &reply);
        if (r < 0)
            return r;
        WIRE_EACH (id, message_body(reply), "cancelled")
            for (size_t i = first; cancelled && i < MIN(self->count, first + CANCEL_RUNS_MAX); i++)
                cancelled[i] |= self->ids[i] == wire_as_int(id);
    }
    return 0;
}

static int conclude_interrupt(const batch_t *self)
{
    fault_t *fault = &self->invocation->fault;
    size_t left = self->count - self->delivered;
    CLEANUP(batch_free) batch_t own = {self->invocation, memory_new(left, sizeof(int64_t))};
    for (size_t i = self->delivered; self->is_own && i < self->count; i++)
        if (self->is_own[i])
            own.ids[own.count++] = self->ids[i];
    client_set_interrupt(self->invocation->session.client, -1);
    if (batch_cancel(&own, NULL) < 0)
        return fault_wrap(fault, "interrupted, but could not cancel the runs");
    return fault_set(fault, -EINTR, "interrupted after %zu of %zu results; %s", self->delivered,
                     self->count,
                     own.count == left ? "the unfinished runs are cancelled"
                     : own.count == 0  ? "the runs go on, and `reflex cancel ID...` stops them"
                                       : "the runs that this command added are cancelled, and "
                                         "those that its key found again go on");
}

int batch_update_workspace(batch_t *self, int result)
{
    if (!self->has_plain_runs || self->count == 0 || result == -ENOTCONN)
        return result;
    fflush(stdout);
    client_set_interrupt(self->invocation->session.client, -1);
    derived_follow_runs(&self->invocation->session, self->ids, self->count);
    return result;
}

int batch_conclude(batch_t *self, int result)
{
    fault_t *fault = &self->invocation->fault;
    if (result == -ENOTCONN && self->delivered < self->count)
        return fault_set(fault, result,
                         "%s\nNothing is lost: %zu of this command's runs, with ids from %" PRId64
                         " to %" PRId64
                         ", are still to be shown. `reflex result --wait ID...` shows them.",
                         fault->message, self->count - self->delivered, self->ids[self->delivered],
                         self->ids[self->count - 1]);
    return result == -EINTR ? conclude_interrupt(self) : result;
}
