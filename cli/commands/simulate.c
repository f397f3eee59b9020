/* `sandbox simulate`: submits jobs that read a reflex's syntax tree without executing it, and
 * prints what each reflex would do. */
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/view/json.h"

static void add_item(buffer_t *out, const json_t *item)
{
    const char *name, *what;
    json_t *type, *fallback;
    json_int_t line;
    if (json_unpack((json_t *)item, "{s:I, s:s}", "line", &line, "what", &what) == 0) {
        buffer_format(out, "%s (line %lld)", what, line);
    } else if (json_unpack((json_t *)item, "{s:s, s:o, s:o}", "name", &name, "type", &type,
                           "default", &fallback) == 0) {
        buffer_format(out, "%s", name);
        if (json_is_string(type))
            buffer_format(out, ": %s", json_string_value(type));
        if (json_is_string(fallback))
            buffer_format(out, " = %s", json_string_value(fallback));
    } else {
        buffer_add(out, bytes_of(json_string_value(item)));
    }
}

static void print_report(const json_t *report)
{
    static const struct {
        const char *key, *separator, *if_empty;
        style_t style;
    } rows[] = {
        {"takes", ", ", "nothing"},
        {"returns", ", or ", "nothing"},
        {"raises", ", "},
        {"imports", ", ", "nothing"},
        {"reads", "\n", "no file"},
        {"writes", "\n", "no file"},
        {"uses", "\n"},
        {"blocked", "\n", "nothing", RED},
        {"unknown", "\n", NULL, YELLOW},
    };
    bool is_script = string_is(json_string_value(json_object_get(report, "entry")), "script");
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        const json_t *items = json_object_get(report, rows[i].key);
        CLEANUP(buffer_free) buffer_t text = {0};
        for (size_t at = 0; at < json_array_size(items); at++) {
            buffer_join(&text, rows[i].separator, bytes_of(""));
            add_item(&text, json_array_get(items, at));
        }
        if (text.size == 0)
            buffer_add(&text,
                       bytes_of(i == 0 && is_script ? "JSON on standard input" : rows[i].if_empty));
        const char *label = rows[i].key;
        for (bytes_t rest = buffer_bytes(&text), line; bytes_split(&rest, '\n', &line);
             label = "") {
            terminal_print(FAINT, "  %-9s", label);
            terminal_print(json_array_size(items) ? rows[i].style : PLAIN, "%.*s\n",
                           BYTES_FORMAT(line));
        }
    }
}

static int explain(invocation_t *invocation, const run_t *run, message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_value(&arguments, "name", wire_get(run->fields, "reflex"));
    pack_value(&arguments, "version", wire_get(run->fields, "version"));
    return invocation_await(invocation, OP_reflex_explain, &arguments, ret_reply);
}

static int show(void *context, const run_t *run)
{
    invocation_t *invocation = context;
    json_auto_t *report = json_loadb(run->output.data, run->output.size, 0, NULL);
    bool is_whole = json_object_size(report) > 0;
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (is_whole && explain(invocation, run, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *of_model = reply ? message_body(reply) : NULL;
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        if (is_whole) {
            buffer_add(&line, bytes_slice(buffer_bytes(&run->output), 0, run->output.size - 1));
            json_add_members(&line, run->fields, (const char *[]){"id", "reflex", "version", NULL});
            json_add_members(&line, of_model, (const char *[]){"model_summary", "left_out", NULL});
        } else {
            run_add_json(run, &line);
        }
        buffer_format(&line, "}");
        json_print(&line);
    } else if (is_whole) {
        const char *summary = json_string_value(json_object_get(report, "summary"));
        run_print_title(run, json_array_size(json_object_get(report, "blocked")) ? OUTCOME_NONE
                                                                                 : OUTCOME_OK);
        terminal_print(FAINT, "  %s\n", summary ? summary : "");
        print_report(report);
        terminal_indented("  the model: ", PLAIN, wire_bytes(of_model, "model_summary"));
        terminal_indented("  left out: the model's summary: ", FAINT,
                          wire_bytes(of_model, "left_out"));
        run_print_warnings(run);
    } else {
        run_print_whole(run, false);
    }
    return is_whole ? STATUS_OK : run->outcome == OUTCOME_REFUSED ? STATUS_REFUSED : STATUS_FAILED;
}

static int command_sandbox_simulate(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(inputs_free) inputs_t none = {0};
    CLEANUP(targets_free) targets_t targets = {0};
    CLEANUP(batch_free) batch_t batch = {invocation, .simulate = true};
    if (inputs_load(&none, NULL, NULL, fault) < 0 ||
        targets_load(&targets, &invocation->session, invocation->arguments,
                     invocation->argument_count, fault) < 0)
        return fault_code(fault);
    int r = batch_submit(&batch, &targets, &none);
    if (r == 0)
        r = batch_collect(&batch, true, show, invocation);
    return batch_conclude(&batch, r);
}

COMMAND(sandbox_simulate) = {
    .name = "sandbox simulate",
    .arguments = "REFLEX...",
    .summary = "Say what a reflex would do, without executing it",
    .help = "It reads the syntax tree, and so sees only what is written out.\n\n"
            "  reflex sandbox simulate summarize_invoice\n",
    .position = 40,
    .run = command_sandbox_simulate,
};
