#include "cli/repository.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/process.h"
#include "base/spawn.h"
#include "cli/view/json.h"
#include "proto/upload.h"

/* A running reflex-pack. Its standard error goes to `notes_fd`, a file in memory. */
typedef struct {
    pid_t pid;
    int output_fd, notes_fd;
} packing_t;

#define PACKING_NONE ((packing_t){0, -1, -1})

/* reflex-pack is not killed: it ends at its next write, and removes its temporary files. */
static void packing_free(packing_t *self)
{
    fd_close(&self->output_fd);
    if (self->pid > 0)
        waitpid(self->pid, NULL, 0);
    fd_close(&self->notes_fd);
}

int repository_find(invocation_t *invocation, char **ret_folder)
{
    const char *given = invocation_option(invocation, &option_repo)
                            ? invocation_option(invocation, &option_repo)
                            : ".";
    struct stat status;
    if (stat(given, &status) < 0 || !(*ret_folder = realpath(given, NULL)))
        return fault_errno(&invocation->fault, "cannot use --repo %s", given);
    return S_ISDIR(status.st_mode) ? 0
                                   : fault_set(&invocation->fault, -EINVAL,
                                               "--repo must be a folder, and %s is not", given);
}

bool repository_is_at_hand(void)
{
    static const char *const marks[] = {".git", ".hg", ".jj", ".sl", ".svn"};
    CLEANUP(memory_free) char *folder = realpath(".", NULL);
    for (char *end = folder ? strchr(folder, '\0') : NULL; end; end = strrchr(folder, '/')) {
        *end = '\0';
        for (size_t i = 0; i < ARRAY_LEN(marks); i++) {
            CLEANUP(memory_free) char *path = string_format("%s/%s", folder, marks[i]);
            if (access(path, F_OK) == 0)
                return true;
        }
    }
    return access("HEAD", F_OK) == 0 && access("objects", F_OK) == 0;
}

static int packing_start(packing_t *self, invocation_t *invocation, const char *mode,
                         const char *fourth, const char *fifth)
{
    CLEANUP(memory_free) char *folder = NULL;
    if (repository_find(invocation, &folder) < 0)
        return fault_code(&invocation->fault);
    const char *base = invocation_option(invocation, &option_base);
    if (base && !base[0])
        return fault_set(&invocation->fault, -EINVAL,
                         "--base is empty; name a revision, or leave it out");
    CLEANUP(memory_free) char *program = process_installed_path("libexec/reflex/reflex-pack");
    const char *arguments[] = {program, mode, folder, base ? base : "", fourth, fifth, NULL};
    int ends[2];
    self->notes_fd = memfd_create("notes", MFD_CLOEXEC);
    if (self->notes_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return fault_errno(&invocation->fault, "cannot make a pipe");
    self->output_fd = ends[0];
    int r = spawn(program, (char *const *)arguments, environ,
                  (int[]){self->notes_fd, ends[1], self->notes_fd}, &self->pid);
    fd_close(&ends[1]);
    return r < 0 ? fault_set(&invocation->fault, r, "cannot start %s: %s", program, strerror(-r))
                 : 0;
}

/* Waits for reflex-pack, whose output must have been read, and passes on its notes or its error. */
static int packing_finish(packing_t *self, fault_t *fault)
{
    int status = 0;
    waitpid(self->pid, &status, 0);
    self->pid = 0;
    CLEANUP(buffer_free) buffer_t notes = {0};
    lseek(self->notes_fd, 0, SEEK_SET);
    fd_read_all(self->notes_fd, MIB, &notes);
    buffer_trim_newlines(&notes);
    if (status != 0)
        return fault_set(fault, -EINVAL, "%s",
                         notes.size > 0 ? notes.data : "reflex-pack was killed");
    for (bytes_t rest = buffer_bytes(&notes), line; bytes_split(&rest, '\n', &line);)
        terminal_note("%.*s", BYTES_FORMAT(line));
    return 0;
}

static int send_packed(invocation_t *invocation, const char *mode, const char *excluded,
                       buffer_t *ret_tarball)
{
    session_t *session = &invocation->session;
    fault_t *fault = &invocation->fault;
    CLEANUP(packing_free) packing_t packing = PACKING_NONE;
    if (packing_start(&packing, invocation, mode, session->layout.data, excluded) < 0 ||
        session_connect(session, fault) < 0 ||
        upload_tarball(session->client, packing.output_fd, ret_tarball, fault) < 0)
        return fault_code(fault);
    return packing_finish(&packing, fault);
}

int repository_send(invocation_t *invocation, bool working, const char *excluded,
                    buffer_t *ret_tarball)
{
    CLEANUP(memory_free) char *file = excluded ? realpath(excluded, NULL) : NULL;
    int r = send_packed(invocation, working ? "working" : "base", file, ret_tarball);
    /* The files that have not changed went to another fleet, or this one has dropped them since. */
    return r == -ESTALE && working ? send_packed(invocation, "afresh", file, ret_tarball) : r;
}

int repository_diff(invocation_t *invocation, buffer_t *out)
{
    CLEANUP(packing_free) packing_t packing = PACKING_NONE;
    if (packing_start(&packing, invocation, "diff", invocation_option(invocation, &option_head),
                      NULL) < 0)
        return fault_code(&invocation->fault);
    int r = fd_read_all(packing.output_fd, PAYLOAD_VALUE_MAX, out);
    if (r < 0)
        return fault_set(&invocation->fault, r, "cannot read the patch: %s (REFLEX_PATCH_MB)",
                         strerror(-r));
    return packing_finish(&packing, &invocation->fault);
}

typedef struct {
    char **hash;
    fault_t *fault;
} surveying_t;

static int take_survey(void *context, const run_t *run)
{
    const surveying_t *surveying = context;
    json_auto_t *report = json_of(buffer_bytes(&run->output));
    if (!report)
        return fault_set(surveying->fault, -EIO,
                         "the repository could not be read on the fleet: %.*s",
                         WIRE_FORMAT(run->fields, "error_message"));
    if (json_object_get(report, "unusable"))
        return fault_set(surveying->fault, -EINVAL, "%s", json_text_of(report, "unusable"));
    WIRE_EACH (warning, run->fields, "warnings")
        terminal_note("%.*s", BYTES_FORMAT(wire_as_bytes(warning)));
    *surveying->hash = string_format("%s", json_text_of(report, "tree"));
    return 0;
}

int repository_hash(invocation_t *invocation, bytes_t tarball, char **ret_hash)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_binary(&arguments, "tree", tarball);
    /* The empty list keeps the survey from reading requirements.txt, which does not matter here. */
    pack_strings(&arguments, "requirements", NULL, 0);
    pack_end(&arguments);
    if (session_call(&invocation->session, OP_tree_survey, &arguments, &reply, &invocation->fault) <
        0)
        return fault_code(&invocation->fault);
    batch_t batch = {invocation, &(int64_t){wire_int(message_body(reply), "id")}, 1};
    return batch_conclude(&batch, batch_collect(&batch, true, take_survey,
                                                &(surveying_t){ret_hash, &invocation->fault}));
}
