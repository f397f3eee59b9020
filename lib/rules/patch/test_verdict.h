/* Gives the verdict of the check `tests`, once checks/tests.c has nothing more to run. Pure.
 *
 * Proof fails the check: a breached threshold, or a command that finishes on the base and not with
 * the patch. Whatever could not be run, read or told apart makes it wait for a person. */
#pragma once
#include "rules/patch/facts.h"

void test_verdict_give(const facts_t *facts, ruling_t *ruling);
