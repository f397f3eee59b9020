#include "worker/disk/job_folder.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"
#include "worker/disk/open_files.h"

/* Others may free space as fast as this job takes it. So it is also measured at this interval, or
 * less often if that would take more than one part in SELDOM_SHARE of the time. */
#define SELDOM_MS 2000
#define SELDOM_SHARE 50
/* The database may be on this disk, so a job stops well before a broker would refuse requests. */
#define RESERVE_FACTOR 2

static int64_t reserve_bytes(const settings_t *settings)
{
    return RESERVE_FACTOR * settings->disk_reserve_mb * MIB;
}

bool job_folder_has_room(const work_folder_t *parent, const settings_t *settings)
{
    return work_folder_free_bytes(parent) > reserve_bytes(settings);
}

int job_folder_make(job_folder_t *self, work_folder_t *parent, const settings_t *settings,
                    fault_t *fault)
{
    uint64_t id = 0;
    int fd = work_folder_add(parent, DISK_JOBS, &id, fault);
    if (fd < 0)
        return fd;
    *self = (job_folder_t){parent,
                           id,
                           fd,
                           .bytes_max = settings->job_disk_mb * MIB,
                           .reserve_bytes = reserve_bytes(settings),
                           .measurement = MEASUREMENT_NONE,
                           .free_bytes = work_folder_free_bytes(parent),
                           .latest_ms = clock_ms() + SELDOM_MS};
    bool is_made = mkdirat(fd, DISK_UPPER, 0755) == 0 && mkdirat(fd, DISK_WORK, 0755) == 0 &&
                   mkdirat(fd, DISK_TMP, 0755) == 0 &&
                   mkdirat(fd, DISK_UPPER "/" JOB_FOLDER_HOME, 0755) == 0;
    return is_made ? 0
                   : fault_set(fault, -EIO, "cannot fill a folder in REFLEX_WORK_DIR: %s",
                               strerror(errno));
}

void job_folder_discard(job_folder_t *self)
{
    if (!self->parent)
        return;
    measurement_cancel(&self->measurement);
    fd_close(&self->fd);
    work_folder_discard(self->parent, DISK_JOBS, self->id);
    *self = (job_folder_t){0};
}

static bool may_be_past_limit(const job_folder_t *self, int64_t free_bytes)
{
    return self->bytes + (self->free_bytes - free_bytes) > self->bytes_max;
}

/* A measurement that fails is simply made again later. Deleted files are counted before du starts,
 * so that none counts twice. `ancestor` is 0 if the cell has ended. */
static void start_measuring(job_folder_t *self, int64_t free_bytes, pid_t ancestor)
{
    self->started_ms = clock_ms();
    self->deleted_bytes = ancestor ? open_files_deleted_bytes(ancestor) : 0;
    if (measurement_start(&self->measurement, self->parent, DISK_JOBS, self->id, &(fault_t){0}) ==
        0)
        self->free_bytes = free_bytes;
}

static void finish_measuring(job_folder_t *self)
{
    if (measurement_finish(&self->measurement, &self->bytes, &(fault_t){0}) < 0)
        self->bytes = self->bytes_max;
    else
        self->bytes += self->deleted_bytes;
    int64_t now_ms = clock_ms(), took_ms = now_ms - self->started_ms;
    self->earliest_ms = now_ms + took_ms;
    self->latest_ms = now_ms + MAX(SELDOM_MS, SELDOM_SHARE * took_ms);
    if (self->bytes > self->bytes_max)
        self->use = DISK_PAST_LIMIT;
}

disk_use_t job_folder_watch(job_folder_t *self, pid_t ancestor)
{
    if (self->use != DISK_WITHIN_LIMIT)
        return self->use;
    int64_t now_ms = clock_ms(), free_bytes = work_folder_free_bytes(self->parent);
    if (free_bytes <= self->reserve_bytes)
        self->use = DISK_FULL;
    else if (self->measurement.pid == 0 && now_ms >= self->earliest_ms &&
             (now_ms >= self->latest_ms || may_be_past_limit(self, free_bytes)))
        start_measuring(self, free_bytes, ancestor);
    else if (poll(&(struct pollfd){self->measurement.output_fd, POLLIN}, 1, 0) > 0)
        finish_measuring(self);
    return self->use;
}

disk_use_t job_folder_finish(job_folder_t *self)
{
    if (self->use == DISK_WITHIN_LIMIT && self->measurement.pid != 0)
        finish_measuring(self);
    int64_t free_bytes = work_folder_free_bytes(self->parent);
    if (self->use == DISK_WITHIN_LIMIT && may_be_past_limit(self, free_bytes)) {
        start_measuring(self, free_bytes, 0);
        finish_measuring(self);
    }
    if (self->use == DISK_WITHIN_LIMIT && free_bytes <= self->reserve_bytes)
        self->use = DISK_FULL;
    return self->use;
}
