#include "scheduler/landing/branch.h"

#include <sodium.h>

#include "flows/engine.h"
#include "flows/landing_end.h"
#include "rules/project/secret.h"
#include "scheduler/landing/rewind.h"
#include "scheduler/landing/trouble.h"

#define UNANSWERED_MAX 3

static void begin_request(branch_t *self, const char *request)
{
    const settings_t *settings = self->claim->settings;
    self->request = request;
    self->slow_at_ms = clock_ms() + MAX(settings->lease_ms, settings->landing_fetch_ms);
}

/* The mirror calls this while git runs. A remote that hangs fails only at the time limit, and users
 * should know long before then what they are waiting for. */
static bool keep_going(void *context)
{
    branch_t *self = context;
    if (self->request && clock_ms() >= self->slow_at_ms) {
        CLEANUP(memory_free)
        char *trouble =
            string_format("the remote is slow or does not answer: a %s is still under "
                          "way, and is given up after %" PRId64 " s (REFLEX_GIT_TIMEOUT_S)",
                          self->request, self->claim->settings->git_timeout_s);
        bool is_told = trouble_suggest(self->claim, trouble, &(fault_t){0}) == 0;
        begin_request(self, is_told ? NULL : self->request);
    }
    return !claim_is_over(self->claim);
}

/* The decrypted values of the project's secrets for git. */
typedef struct {
    buffer_t token, ssh_key, known_hosts;
} credentials_t;

static void credentials_free(credentials_t *self)
{
    buffer_t *values[] = {&self->token, &self->ssh_key, &self->known_hosts};
    for (size_t i = 0; i < ARRAY_LEN(values); i++) {
        if (values[i]->data)
            sodium_memzero(values[i]->data, values[i]->size);
        buffer_free(values[i]);
    }
}

static int decrypt(db_t *db, int64_t project_id, const char *name, buffer_t *out, fault_t *fault)
{
    row_t secret = db_query(db, lander_secret, value_number(project_id), value_string(name));
    if (!row_exists(secret))
        return 0;
    const char *setting = db_settings(db)->secrets_key;
    if (!setting)
        return fault_set(fault, -EINVAL,
                         "the scheduler has no key to the project's secret %s; give it the "
                         "brokers' REFLEX_SECRETS_KEY",
                         name);
    secrets_key_t key;
    if (secrets_key_parse(setting, &key, fault) < 0 ||
        secret_open(&key, (secret_place_t){project_id, bytes_of(name)}, row_bytes(secret, "sealed"),
                    out, fault) < 0)
        return fault_wrap(fault, "the scheduler cannot read the project's secret %s", name);
    return 0;
}

static int read_remote(db_t *db, int64_t project_id, buffer_t *url, buffer_t *branch,
                       credentials_t *credentials, fault_t *fault)
{
    row_t project = db_query(db, lander_remote, value_number(project_id));
    buffer_set(url, row_bytes(project, "url"));
    buffer_set(branch, row_bytes(project, "branch"));
    if (!url->data)
        return fault_set(fault, -EINVAL,
                         "the project has no git URL; an admin can give it one with `reflex "
                         "project set %.*s url=URL`",
                         ROW_FORMAT(project, "name"));
    if (decrypt(db, project_id, "GIT_TOKEN", &credentials->token, fault) < 0 ||
        decrypt(db, project_id, "GIT_SSH_KEY", &credentials->ssh_key, fault) < 0)
        return fault_code(fault);
    return decrypt(db, project_id, "GIT_KNOWN_HOSTS", &credentials->known_hosts, fault);
}

static int open_mirror(branch_t *self, const char *folder, fault_t *fault)
{
    claim_t *claim = self->claim;
    CLEANUP(buffer_free) buffer_t url = {0}, branch = {0};
    CLEANUP(credentials_free) credentials_t credentials = {0};
    db_t *db = claim_begin(claim);
    int r = read_remote(db, claim->project_id, &url, &branch, &credentials, fault);
    if (claim_commit(claim, db, r, fault) < 0)
        return fault_code(fault);
    mirror_options_t options = {
        .folder = folder,
        .project_id = claim->project_id,
        .url = url.data,
        .branch = branch.data,
        .token = buffer_bytes(&credentials.token),
        .ssh_key = buffer_bytes(&credentials.ssh_key),
        .known_hosts = buffer_bytes(&credentials.known_hosts),
        .timeout_ms = claim->settings->git_timeout_s * 1000,
        .repo_mb = claim->settings->repo_mb,
        .keep_going = keep_going,
        .context = self,
    };
    return mirror_open(&options, &self->mirror, fault);
}

/* Some rows of `landing_push`. */
typedef struct {
    struct push {
        int64_t landing_id;
        object_id_t commit;
    } * items;
    size_t count;
} pushes_t;

static void pushes_add(pushes_t *self, int64_t landing_id, bytes_t commit)
{
    self->items = memory_grow(self->items, self->count, sizeof(*self->items));
    struct push *push = &self->items[self->count++];
    push->landing_id = landing_id;
    snprintf(push->commit.text, sizeof(push->commit.text), "%.*s", BYTES_FORMAT(commit));
}

static void pushes_free(pushes_t *self)
{
    free(self->items);
}

static value_t ids_of(db_t *db, const pushes_t *pushes)
{
    array_t *ids = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < pushes->count; i++)
        array_add(ids, value_number(pushes->items[i].landing_id));
    return value_array(ids);
}

static value_t commits_of(db_t *db, const pushes_t *pushes)
{
    array_t *commits = db_array(db, TYPE_TEXT);
    for (size_t i = 0; i < pushes->count; i++)
        array_add(commits, value_string(pushes->items[i].commit.text));
    return value_array(commits);
}

/* Records that the branch is at `tip`, and has the commits of `landed`. */
static int record_tip(branch_t *self, const object_id_t *tip, const pushes_t *landed,
                      fault_t *fault)
{
    db_t *db = claim_begin(self->claim);
    value_t project = value_number(self->claim->project_id);
    if (landed->count > 0)
        db_send(db, flow_lock_all, ids_of(db, landed));
    /* A candidate's tarball serves as the tip's, and is read before its landing drops it. */
    row_t known = db_query(db, lander_tarball, project, value_string(tip->text));
    for (const struct push *push = landed->items; push < landed->items + landed->count; push++) {
        flow_t flow;
        if (engine_lock(db, push->landing_id, &flow))
            landing_end(&flow, (landing_outcome_t){FLOW_PASSED, bytes_of(push->commit.text)});
    }
    db_send(db, lander_set_tip, project, value_string(tip->text),
            value_string(mirror_branch(self->mirror)), row_value(known, "tarball"));
    if (claim_commit(self->claim, db, 0, fault) < 0)
        return fault_code(fault);
    self->tip = *tip;
    return 0;
}

/* Finds the commits of earlier pushes that the branch has, whoever pushed them and whatever was
 * heard of those pushes. */
static int find_landed(branch_t *self, const char *tip, pushes_t *landed, fault_t *fault)
{
    CLEANUP(pushes_free) pushes_t offered = {0};
    db_t *db = claim_read(self->claim);
    ROWS_EACH (
        row, db_query(db, lander_pushes, value_number(self->claim->project_id), value_string(tip)))
        pushes_add(&offered, row_number(row, "landing_id"), row_bytes(row, "commit"));
    if (claim_finish(self->claim, db, fault) < 0)
        return fault_code(fault);
    for (const struct push *push = offered.items; push < offered.items + offered.count; push++) {
        int r = mirror_is_ancestor(self->mirror, push->commit.text, tip, fault);
        if (r < 0)
            return r;
        if (r > 0)
            pushes_add(landed, push->landing_id, bytes_of(push->commit.text));
    }
    return 0;
}

/* A remote may refuse a push by hanging up, as a proxy does with one that is too large. Nobody
 * could then cancel the landing that holds up the queue. So once several pushes have had no answer,
 * and a later fetch shows that they have changed nothing, they count as refused. */
static int settle_unanswered(branch_t *self, const object_id_t *tip, fault_t *fault)
{
    if (!string_is(self->unanswered_tip.text, tip->text))
        self->unanswered = 0;
    if (self->unanswered < UNANSWERED_MAX)
        return 0;
    db_t *db = claim_begin(self->claim);
    db_send(db, lander_push_refuse_all, value_number(self->claim->project_id),
            value_string(tip->text));
    return claim_commit(self->claim, db, 0, fault);
}

int branch_fetch(branch_t *self, const char *folder, fault_t *fault)
{
    self->tip = (object_id_t){0};
    if (!self->mirror && open_mirror(self, folder, fault) < 0)
        return fault_code(fault);
    object_id_t tip;
    begin_request(self, "fetch");
    int r = mirror_fetch(self->mirror, &tip, fault);
    self->request = NULL;
    CLEANUP(pushes_free) pushes_t landed = {0};
    if (r < 0 || find_landed(self, tip.text, &landed, fault) < 0 ||
        settle_unanswered(self, &tip, fault) < 0 ||
        rewind_follow(self->claim, self->mirror, tip.text, fault) < 0)
        return fault_code(fault);
    return record_tip(self, &tip, &landed, fault);
}

/* With `refs`, the tarball must have been packed with the tags that have this hash. */
static int find_tarball(const branch_t *self, const char *commit, const char *refs, buffer_t *out,
                        fault_t *fault)
{
    claim_t *claim = self->claim;
    value_t project = value_number(claim->project_id);
    CLEANUP(buffer_free) buffer_t stored = {0};
    db_t *db = claim_read(claim);
    row_t known = db_query(db, lander_tarball, project, value_string(commit));
    bool is_good = !refs || bytes_is(row_bytes(known, "refs"), refs);
    buffer_set(is_good ? out : &stored, row_bytes(known, "tarball"));
    if (claim_finish(claim, db, fault) < 0)
        return fault_code(fault);
    if (out->data)
        return 0;
    chunk_store_t store = claim_chunk_store(claim);
    if (mirror_pack(self->mirror, commit, buffer_bytes(&stored), &store, out, fault) < 0)
        return fault_wrap(fault, "cannot pack the branch's commit %.12s", commit);
    db = claim_begin(claim);
    db_send(db, lander_set_tip_tarball, project, value_string(commit),
            value_binary(buffer_bytes(out)), value_string(refs));
    return claim_commit(claim, db, 0, fault);
}

/* The queue keeps to the tarball that it has, since a new one would cost it a run of the suite. */
int branch_tarball(const branch_t *self, const char *commit, buffer_t *out, fault_t *fault)
{
    return find_tarball(self, commit, NULL, out, fault);
}

int branch_list_waiting(const branch_t *self, buffer_t *out, fault_t *fault)
{
    db_t *db = claim_read(self->claim);
    buffer_set(
        out, row_bytes(db_query(db, lander_waiting, value_number(self->claim->project_id)), "ids"));
    return claim_finish(self->claim, db, fault);
}

int branch_serve_waiting(const branch_t *self, bytes_t waiting, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t tarball = {0};
    object_id_t refs;
    if (mirror_hash_refs(self->mirror, &refs, fault) < 0 ||
        find_tarball(self, self->tip.text, refs.text, &tarball, fault) < 0)
        return fault_code(fault);
    db_t *db = claim_begin(self->claim);
    db_send(db, flow_lock_all, value_binary(waiting));
    db_send(db, lander_serve, value_binary(waiting), value_string(self->tip.text),
            value_binary(buffer_bytes(&tarball)));
    db_news(db)->flows++;
    return claim_commit(self->claim, db, 0, fault);
}

/* Commits the intent to push. The flows' locks keep out a cancellation, which is refused from here
 * on. */
static int announce(const branch_t *self, const pushes_t *pushes, fault_t *fault)
{
    db_t *db = claim_begin(self->claim);
    db_send(db, flow_lock_all, ids_of(db, pushes));
    row_t added = db_query(db, lander_push_add, ids_of(db, pushes), commits_of(db, pushes),
                           value_string(self->tip.text));
    int r = rows_count(added) == pushes->count
                ? 0
                : fault_set(fault, -EAGAIN, "a landing has ended just before its push");
    return claim_commit(self->claim, db, r, fault);
}

static int record_refusal(const branch_t *self, const pushes_t *pushes, fault_t *fault)
{
    db_t *db = claim_begin(self->claim);
    db_send(db, lander_push_refuse, ids_of(db, pushes), commits_of(db, pushes));
    return claim_commit(self->claim, db, 0, fault);
}

int branch_push(branch_t *self, const queue_t *queue, const queue_entry_t *last, fault_t *fault)
{
    CLEANUP(pushes_free) pushes_t pushes = {0};
    for (const queue_entry_t *entry = queue->entries; entry <= last; entry++)
        if (!entry->is_bisecting)
            pushes_add(&pushes, entry->id, bytes_of(entry->candidate));
    assert(pushes.count > 0);
    int r = mirror_has_commit(self->mirror, last->candidate, fault);
    if (r == 0)
        return fault_set(fault, -ENOENT, "the mirror has lost the commit %s", last->candidate);
    if (r < 0 || announce(self, &pushes, fault) < 0)
        return fault_code(fault);

    object_id_t replaced = self->tip;
    self->tip = (object_id_t){0};
    fault_t why;
    begin_request(self, "push");
    push_outcome_t outcome = mirror_push(self->mirror, replaced.text, last->candidate, &why);
    self->request = NULL;
    if (outcome == PUSH_DONE)
        return record_tip(self, &pushes.items[pushes.count - 1].commit, &pushes, fault);
    self->unanswered += outcome == PUSH_UNKNOWN;
    self->unanswered_tip = replaced;
    if (outcome == PUSH_REFUSED && record_refusal(self, &pushes, fault) < 0)
        return fault_code(fault);
    return fault_set(fault, outcome == PUSH_BRANCH_MOVED ? -ESTALE : -EREMOTEIO, "%s", why.message);
}
