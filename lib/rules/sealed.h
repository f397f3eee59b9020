/* A sealed run gives a version the inputs of a real run, in a cell that can affect nothing outside
 * itself. It has no network, no secret, no model and no main memory, whatever the version has been
 * granted, and only operators may read it. Probation and the stage `replay` are made of these. */
#pragma once
#include "base/vocabulary.h"
#include "rules/flow/job_spec.h"

typedef struct {
    bytes_t label;
    class_t class;
    mounts_t mounts;
    /* What it uses in production and goes without here, in words. It is absent if that is nothing,
     * and a sealed run then does just what a real one would. */
    bytes_t lacks;
    /* A secret that it declares and has not been given, for which its real runs are refused. */
    bytes_t missing_secret;
} sealed_version_t;

/* A `timeout_ms` of 0 leaves the version its own limit. */
static inline job_spec_t sealed_job(const sealed_version_t *version, bytes_t inputs,
                                    int64_t timeout_ms)
{
    return (job_spec_t){KIND_SEALED_TRIAL, version->mounts, .limits = {timeout_ms},
                        .inputs = inputs, .audience = {AUDIENCE_OPERATORS}};
}
