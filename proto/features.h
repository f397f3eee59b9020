/* The features that a worker may have. A worker ignores a field that it does not know, and may be
 * upgraded later than the brokers. So each field that has been added to a job since protocol 1 was
 * released, or whose meaning has changed, has a feature here.
 *
 * A worker lists all the features of its release in each worker.sync. A broker gives a job that
 * sets such a field only to a worker that has listed its feature (broker/ops/features.h). */
#pragma once
#include "base/base.h"

typedef struct {
    const char *name;
    const char *field; /* A field of a sync reply's `jobs`. */
    bool is_flag;      /* The field counts as set only when it is true. */
    const char *what;  /* This completes "every worker is too old for". */
} feature_t;

/* The first feature that a worker lacks is the one that a refusal names. */
static const feature_t worker_features[] = {
    /* An earlier worker's reports on a repository lack keys that the checks read. */
    {"repository_reports", "tarball", false, "a job on a repository"},
    /* An earlier worker's command job takes no `watch`, and keeps no coverage. */
    {"reach", "tarball", false, "the evidence of a job on a repository"},
    {"source_files", "source_files", false, "a reflex with files"},
    {"variables", "variables", false, "a command with variables"},
    {"setup", "setup", false, "a job with a set-up"},
    {"hosts", "hosts", false, "a job whose tests may reach hosts"},
    {"secrets", "secrets", false, "a job with secrets"},
    {"declared_hosts", "declared_hosts", false, "a reflex that names hosts"},
    {"declared_secrets", "declared_secrets", false, "a reflex that declares secrets"},
    /* An earlier worker would answer llm() in production with a simulated reply. */
    {"verified", "verified", true, "a verified run"},
};
