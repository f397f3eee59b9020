/* Turns what an evidence job has found into a check's verdict, by the rules of rule.h. Pure. */
#pragma once
#include "rules/evidence/rule.h"

/* Gives the check's verdict. Returns false, and gives none, if its job has yet to be ordered. */
bool evidence_verdict_give(const evidence_rule_t *rule, const json_t *terms, const tasks_t *tasks,
                           ruling_t *ruling);
