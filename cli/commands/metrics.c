/* `metrics`: prints a reflex's counts of outcomes, its percentiles, and the trend of its latest
 * runs. */
#include "cli/command.h"
#include "cli/targets.h"
#include "cli/view/json.h"
#include "cli/view/run.h"

static const char *const percentiles[] = {"p50", "p95", "p99", "max"};

static void print_counts(wire_t *metrics)
{
    terminal_write(stdout, BOLD, wire_bytes(metrics, "name"));
    if (wire_get(metrics, "version"))
        terminal_print(PLAIN, " %.*s", BYTES_FORMAT(wire_bytes(metrics, "version")));
    printf("  trust %" PRId64 "  %" PRId64 " run%s", wire_int(metrics, "trust"),
           wire_int(metrics, "runs"), wire_int(metrics, "runs") == 1 ? "" : "s");
    const char *separator = ": ";
    for (outcome_t outcome = OUTCOME_OK; outcome < OUTCOME_COUNT; outcome++) {
        int64_t count = wire_int(wire_get(metrics, "outcomes"), outcome_name(outcome));
        if (count == 0)
            continue;
        fputs(separator, stdout);
        terminal_print(outcome_style(outcome), "%" PRId64 " %s", count, outcome_name(outcome));
        separator = ", ";
    }
    putchar('\n');
}

static void print_percentiles(wire_t *metrics)
{
    static const struct {
        const char *label, *key;
        figure_t (*format)(double);
    } rows[] = {
        {"time", "wall_ms", figure_of_ms},
        {"CPU", "cpu_ms", figure_of_ms},
        {"memory", "memory_peak_bytes", figure_of_bytes},
        {"output", "return_bytes", figure_of_bytes},
    };
    printf("\n%10s", "");
    for (size_t i = 0; i < ARRAY_LEN(percentiles); i++)
        terminal_print(FAINT, "%11s", percentiles[i]);
    for (size_t row = 0; row < ARRAY_LEN(rows); row++) {
        terminal_print(FAINT, "\n  %-8s", rows[row].label);
        for (size_t i = 0; i < ARRAY_LEN(percentiles); i++) {
            wire_t *value = wire_get(wire_get(metrics, rows[row].key), percentiles[i]);
            printf("%11s", value ? rows[row].format(wire_as_real(value)).text : "-");
        }
    }
    putchar('\n');
}

/* The bars are scaled from 0 to `top`, or to the highest value if that is more. */
static void print_sparkline(wire_t *metrics, const char *label, const char *key, double top)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    WIRE_EACH (run, metrics, "recent")
        top = MAX(top, wire_real(run, key));
    terminal_print(FAINT, "\n  %-9s", label);
    WIRE_EACH (run, metrics, "recent") {
        size_t level = top > 0 ? (size_t)(wire_real(run, key) / top * 8) : 0;
        fputs(bars[MIN(level, ARRAY_LEN(bars) - 1)], stdout);
    }
}

static void print_trend(wire_t *metrics)
{
    terminal_print(FAINT, "\n  The last %zu, oldest first\n  %-9s", wire_count(metrics, "recent"),
                   "outcome");
    WIRE_EACH (run, metrics, "recent") {
        outcome_t outcome = outcome_parse(wire_bytes(run, "outcome"));
        terminal_print(outcome_style(outcome), "%s", outcome_mark(outcome));
    }
    print_sparkline(metrics, "time", "wall_ms", 0);
    print_sparkline(metrics, "trust", "trust", 100);
    putchar('\n');
}

static int command_metrics(invocation_t *invocation)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = targets_ask(&invocation->session, OP_reflex_metrics, invocation->arguments[0], NULL,
                        &reply, &invocation->fault);
    if (r < 0)
        return r;
    wire_t *metrics = message_body(reply);
    if (invocation->json) {
        json_print_wire(metrics);
        return STATUS_OK;
    }
    print_counts(metrics);
    if (wire_count(metrics, "recent") > 0) {
        print_percentiles(metrics);
        print_trend(metrics);
    }
    return STATUS_OK;
}

COMMAND(metrics) = {
    .name = "metrics",
    .arguments = "NAME",
    .summary = "Show a reflex's counts, percentiles and trend",
    .help = "Percentiles are of the latest 1,000 runs. NAME@VERSION shows one version's.\n\n"
            "  reflex metrics summarize_invoice\n",
    .position = 330,
    .run = command_metrics,
};
