/* A promotion takes a version of a reflex through the stages of rules/promotion/stages.def. If it
 * passes, that version is verified and serves from then on. promotion_request.h starts one.
 *
 * Each step locks the reflex, so that what the stages saw still holds when the version is verified.
 */
#pragma once
#include "flows/flow.h"

extern const flow_type_t promotion_flow;
