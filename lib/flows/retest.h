/* The queue takes only verdicts that were reached on the project's branch. A patch that was judged
 * on any other base first gets a retest: a second patch with the same bot, diff, task and scrutiny,
 * whose base is the branch's tip. The patch gate judges it like any other, except that its bot
 * learns nothing from it, and that a person's approval of the original may hold for it too. */
#pragma once
#include "flows/review.h"
#include "store/trunk.h"

/* Adds a retest of the locked patch, for the token that wants it landed. The retest is held to the
 * bot's present thresholds. The bot and the project must be locked. */
int retest_add(const flow_t *patch, const trunk_t *trunk, int64_t token_id, int64_t *ret_id,
               fault_t *fault);

/* Lets a retest's check through if it has just been ruled to wait for what a person has already
 * approved in the original. rules/patch/approval.h decides that. */
void retest_carry_approval(review_t *review, size_t place, const ruling_t *ruling);
