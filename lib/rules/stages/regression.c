/* regression: each pinned run, again, must give the answer that it gave then. */
#include "rules/stage.h"

#define PURPOSE "pin"
#define SHOWN_MAX 5

static void order_pins(const dossier_t *dossier, ruling_t *ruling)
{
    for (size_t i = 0; i < dossier->pin_count; i++) {
        order_t order = dossier->pins[i];
        order.kind = KIND_TRIAL;
        order.purpose = PURPOSE;
        ruling_order(ruling, order);
    }
    if (dossier->pin_count == 0)
        ruling_give(ruling, VERDICT_SKIPPED, "no run is pinned");
}

void stage_regression(const dossier_t *dossier, ruling_t *ruling)
{
    if (!dossier_find(dossier, PURPOSE)) {
        order_pins(dossier, ruling);
        return;
    }
    size_t total = 0;
    CLEANUP(buffer_free) buffer_t shown = {0};
    json_t *differences = json_array();
    TRIALS_EACH (trial, dossier) {
        if (!bytes_is(trial->purpose, PURPOSE))
            continue;
        total++;
        if (trial->outcome == OUTCOME_OK && !trial->difference)
            continue;
        json_array_append_new(differences, trial_evidence(trial));
        if (json_array_size(differences) <= SHOWN_MAX) {
            buffer_format(&shown, "\n");
            trial_describe(trial, &shown);
        }
    }
    ruling->evidence =
        json_pack("{s:I, s:o}", "pins", (json_int_t)total, "differences", differences);
    if (shown.size == 0)
        ruling_give(ruling, VERDICT_PASSED, "the same output for %zu pinned run%s", PLURAL(total));
    else
        ruling_give(
            ruling, VERDICT_FAILED,
            "%zu of %zu pinned run%s changed; restore the output or, if that is meant, have "
            "an operator run `reflex regression remove ID`%s",
            json_array_size(differences), PLURAL(total), shown.data);
}
