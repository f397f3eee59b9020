#include "scheduler/landing/mirror_folder.h"

#include "base/file.h"
#include "base/mailbox.h"
#include "base/process.h"
#include "scheduler/landing/mirror.h"

#define LEASES_A_SWEEP 12

struct mirror_folder {
    const settings_t *settings;
    connections_t *connections;
    pthread_mutex_t mutex; /* It guards `temporary`. */
    char *temporary;       /* It is made when it is first needed. */
    mailbox_t *stop;       /* Closing this stops the thread. */
    pthread_t thread;
    bool has_thread;
};

int mirror_folder_path(mirror_folder_t *self, const char **ret_path, fault_t *fault)
{
    int r = 0;
    pthread_mutex_lock(&self->mutex);
    if (!self->settings->mirror_dir && !self->temporary) {
        const char *parent = getenv("TMPDIR");
        self->temporary =
            string_format("%s/reflex-mirrors-XXXXXX", parent && *parent ? parent : "/tmp");
        if (!mkdtemp(self->temporary)) {
            r = fault_errno(fault, "cannot make a temporary folder for the scheduler's mirrors "
                                   "(REFLEX_MIRROR_DIR can name another)");
            memory_free(&self->temporary);
        }
    }
    *ret_path = self->temporary ? self->temporary : self->settings->mirror_dir;
    pthread_mutex_unlock(&self->mutex);
    return r;
}

/* A failure counts as no, so that an outage of the database removes nothing. */
static bool is_removed(mirror_folder_t *self, int64_t project_id)
{
    db_t *db = connections_borrow(self->connections);
    bool exists = row_exists(db_query(db, lander_remote, value_number(project_id)));
    return connections_finish(self->connections, db, 0, &(fault_t){0}) == 0 && !exists;
}

static void sweep(mirror_folder_t *self)
{
    pthread_mutex_lock(&self->mutex);
    const char *path = self->temporary ? self->temporary : self->settings->mirror_dir;
    pthread_mutex_unlock(&self->mutex);
    CLEANUP(memory_free) int64_t *project_ids = NULL;
    size_t count = path ? mirror_list_projects(path, &project_ids) : 0;
    for (size_t i = 0; i < count && !mailbox_is_closed(self->stop); i++)
        if (is_removed(self, project_ids[i]))
            mirror_remove(path, project_ids[i]);
}

static void *run(void *argument)
{
    mirror_folder_t *self = argument;
    while (!mailbox_is_closed(self->stop)) {
        sweep(self);
        mailbox_wait(self->stop, LEASES_A_SWEEP * self->settings->lease_ms);
    }
    return NULL;
}

int mirror_folder_start(const settings_t *settings, connections_t *connections,
                        mirror_folder_t **ret_folder, fault_t *fault)
{
    mirror_folder_t *self = memory_new(1, sizeof(*self));
    *self = (mirror_folder_t){settings, connections, .stop = mailbox_new()};
    pthread_mutex_init(&self->mutex, NULL);
    if (process_start_thread(&self->thread, run, self, fault) < 0) {
        mirror_folder_destroy(&self);
        return fault_code(fault);
    }
    self->has_thread = true;
    *ret_folder = self;
    return 0;
}

void mirror_folder_destroy(mirror_folder_t **self_p)
{
    mirror_folder_t *self = *self_p;
    if (!self)
        return;
    mailbox_close(self->stop);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    if (self->temporary)
        file_remove_all(self->temporary);
    free(self->temporary);
    mailbox_destroy(&self->stop);
    pthread_mutex_destroy(&self->mutex);
    memory_free(self_p);
}
