#include "worker/cell/unmapped.h"

#include <linux/sock_diag.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/file.h"
#include "worker/cell/proc.h"

/* These are about what the kernel spends on each object, rounded up. */
#define INODE_BYTES KIB
#define SEMAPHORE_BYTES 256
#define MAPPING_BYTES 256
#define DESCRIPTOR_BYTES 256
#define ENDPOINT_BYTES (4 * KIB) /* an empty pipe or socket */
#define PIPE_BYTES (64 * KIB)
/* A lock, a watch or an event takes up to this many times the bytes that describe it. */
#define RECORD_FACTOR 4
#define FDINFO_HEAD_BYTES 256
#define EPOLL_ITEM_BYTES 128
#define MAPPINGS_MAX 65530

#define TCP_BUFFER_BYTES 262144
/* A socket that is not yet full takes one more packet. */
#define PACKET_BYTES (64 * KIB)

#define AUDIT_EVERY_US 20000
/* Audits take at most one part in this many of the time. */
#define AUDIT_SHARE 20

static int64_t buffer_size(int fd, int option)
{
    int size = 0;
    getsockopt(fd, SOL_SOCKET, option, &size, &(socklen_t){sizeof(size)});
    return size;
}

int unmapped_measure_sockets(cell_profile_t *profile, fault_t *fault)
{
    CLEANUP(fd_close) int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0)
        return fault_errno(fault, "cannot measure a socket's buffers");
    int64_t sending = buffer_size(fd, SO_SNDBUF), receiving = buffer_size(fd, SO_RCVBUF);
    profile->socket_bytes = MAX(MAX(sending, receiving), TCP_BUFFER_BYTES) + PACKET_BYTES;
    return 0;
}

int unmapped_bound_tcp(fault_t *fault)
{
    char sizes[32];
    snprintf(sizes, sizeof(sizes), "4096 131072 %d", TCP_BUFFER_BYTES);
    if (file_write(AT_FDCWD, "/proc/sys/net/ipv4/tcp_rmem", 0, bytes_of(sizes), fault) < 0)
        return fault_code(fault);
    return file_write(AT_FDCWD, "/proc/sys/net/ipv4/tcp_wmem", 0, bytes_of(sizes), fault);
}

typedef enum {
    OBJECT_PIPE,
    OBJECT_SOCKET,
    OBJECT_MAPPING, /* anonymous and shared */
} object_kind_t;

/* A kernel object, which several processes may share. */
typedef struct {
    object_kind_t kind;
    ino_t inode;
    long pid, fd; /* One process that has the object, and its descriptor there. */
} object_t;

typedef struct {
    int proc_fd;
    /* A repository's job process is undumpable, but runs only our code, which maps nothing shared.
     */
    bool trusts_job_process;
    int64_t bytes;
    bool has_closed_process; /* Some process is undumpable, so init cannot inspect it. */
    int64_t sockets, mappings, largest_mapping_bytes;
    object_t *objects;
    size_t object_count;
} census_t;

static void add_object(census_t *self, object_t object)
{
    self->objects = memory_grow(self->objects, self->object_count, sizeof(object));
    self->objects[self->object_count++] = object;
}

static int borrow_descriptor(long pid, long fd)
{
    CLEANUP(fd_close) int process_fd = pidfd_open((pid_t)pid, 0);
    return pidfd_getfd(process_fd, (int)fd, 0);
}

static int64_t unread_bytes(int fd)
{
    int size = 0;
    return ioctl(fd, FIONREAD, &size) < 0 ? 0 : size;
}

/* A descriptor's fdinfo has a line for each of its locks and watches. */
static int64_t records_bytes(int proc_fd, long thread, long fd)
{
    char name[32];
    snprintf(name, sizeof(name), "fdinfo/%ld", fd);
    CLEANUP(fd_close) int info_fd = proc_open(proc_fd, thread, name);
    CLEANUP(proc_file_wipe) proc_file_t file;
    int64_t total = 0;
    for (ssize_t size; (size = read(info_fd, file.text, sizeof(file.text))) > 0;)
        total += size;
    return RECORD_FACTOR * MAX(total - FDINFO_HEAD_BYTES, 0);
}

static void add_descriptors(census_t *self, long pid, long thread, DIR *descriptors)
{
    int folder_fd = dirfd(descriptors);
    assert(folder_fd >= 0);
    for (long fd; (fd = proc_list_next(descriptors)) >= 0;) {
        struct stat status;
        if (fstatat(folder_fd, digits_of(fd).text, &status, 0) < 0)
            continue;
        self->bytes += DESCRIPTOR_BYTES + records_bytes(self->proc_fd, thread, fd);
        if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
            add_object(self, (object_t){S_ISFIFO(status.st_mode) ? OBJECT_PIPE : OBJECT_SOCKET,
                                        status.st_ino, pid, fd});
        } else if ((status.st_mode & S_IFMT) == 0) { /* such as inotify's, with its events */
            CLEANUP(fd_close) int borrowed = borrow_descriptor(pid, fd);
            self->bytes += RECORD_FACTOR * unread_bytes(borrowed);
        }
    }
}

/* A line is START-END MODE OFFSET DEVICE INODE NAME, and the kernel gives every anonymous shared
 * mapping the same name. */
static void add_mapping(census_t *self, const char *line)
{
    self->bytes += MAPPING_BYTES;
    const char *name = strchr(line, '/');
    if (!string_is(name, "/dev/zero (deleted)") && !strstr(line, " [anon_shmem:"))
        return;
    char *at;
    uint64_t start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16);
    for (int field = 0; at && field < 3; field++)
        at = strchr(at + 1, ' ');
    self->largest_mapping_bytes = MAX(self->largest_mapping_bytes, (int64_t)(end - start));
    add_object(self, (object_t){OBJECT_MAPPING, at ? strtoull(at, NULL, 10) : 0});
}

/* Only the front of a line is kept, which is enough for that name. */
static void add_mappings(census_t *self, int maps_fd)
{
    CLEANUP(proc_file_wipe) proc_file_t file;
    char line[128];
    size_t length = 0;
    for (ssize_t size; (size = read(maps_fd, file.text, sizeof(file.text))) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            if (file.text[i] == '\n') {
                line[length] = '\0';
                add_mapping(self, line);
                length = 0;
            } else if (length < sizeof(line) - 1) {
                line[length++] = file.text[i];
            }
        }
    }
    explicit_bzero(line, sizeof(line));
}

static void add_process(census_t *self, long pid)
{
    CLEANUP(proc_file_wipe) proc_file_t status;
    long thread = proc_read_status(self->proc_fd, pid, &status);
    CLEANUP(fd_close) int maps_fd = proc_open(self->proc_fd, thread, "maps");
    CLEANUP(proc_list_close) DIR *descriptors = proc_list(self->proc_fd, thread, "fd");
    if (maps_fd >= 0 && descriptors) {
        add_mappings(self, maps_fd);
        add_descriptors(self, pid, thread, descriptors);
        return;
    }
    /* A process that has just ended shows nothing at the second reading. */
    proc_read_status(self->proc_fd, pid, &status);
    int64_t slots = proc_number(&status, "\nFDSize:");
    int64_t pages = proc_number(&status, "\nVmSize:") * KIB / sysconf(_SC_PAGESIZE);
    if (pages == 0)
        return;
    self->bytes +=
        slots * (PIPE_BYTES + slots * EPOLL_ITEM_BYTES) + MIN(pages, MAPPINGS_MAX) * MAPPING_BYTES;
    self->has_closed_process |= pid != JOB_PID || !self->trusts_job_process;
}

/* A pipe's pages may each hold only a byte, so one that is not empty counts as full. */
static void measure_pipe(census_t *self, const object_t *pipe)
{
    CLEANUP(fd_close) int fd = borrow_descriptor(pipe->pid, pipe->fd);
    int64_t capacity = fcntl(fd, F_GETPIPE_SZ);
    self->bytes += ENDPOINT_BYTES + (capacity < 0           ? PIPE_BYTES
                                     : unread_bytes(fd) > 0 ? capacity
                                                            : 0);
}

static void measure_socket(census_t *self, const object_t *socket)
{
    CLEANUP(fd_close) int fd = borrow_descriptor(socket->pid, socket->fd);
    uint32_t held[SK_MEMINFO_VARS] = {0};
    if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, held, &(socklen_t){sizeof(held)}) < 0)
        return;
    self->sockets++;
    self->bytes += ENDPOINT_BYTES + held[SK_MEMINFO_RMEM_ALLOC] + held[SK_MEMINFO_OPTMEM] +
                   MAX(held[SK_MEMINFO_WMEM_ALLOC], held[SK_MEMINFO_WMEM_QUEUED]);
}

static int compare_objects(const void *a, const void *b)
{
    const object_t *left = a, *right = b;
    return left->kind != right->kind ? (int)left->kind - (int)right->kind
                                     : (left->inode > right->inode) - (left->inode < right->inode);
}

static void measure_objects(census_t *self)
{
    if (self->object_count > 0)
        qsort(self->objects, self->object_count, sizeof(object_t), compare_objects);
    for (size_t i = 0; i < self->object_count; i++) {
        const object_t *object = &self->objects[i];
        if (i > 0 && compare_objects(object, object - 1) == 0)
            continue;
        if (object->kind == OBJECT_PIPE)
            measure_pipe(self, object);
        else if (object->kind == OBJECT_SOCKET)
            measure_socket(self, object);
        else
            self->mappings++;
    }
    memory_free(&self->objects);
}

/* This includes sockets that no process has: closed with their data unread, not yet accepted, or on
 * their way through another socket. */
static int64_t count_sockets(int proc_fd)
{
    proc_file_t file;
    proc_read(proc_fd, 1, "net/sockstat", &file);
    return proc_number(&file, "sockets: used ");
}

/* A mapping keeps all its pages while any part of it is mapped, so its size is what was asked for.
 */
static void bound_anonymous(unmapped_t *self, const census_t *found, const usage_t *usage)
{
    intercepted_t *seen = self->seen;
    int64_t largest = MAX(seen->shared.largest_bytes, found->largest_mapping_bytes);
    double each_largest = (double)largest * (double)found->mappings;
    int64_t asked =
        self->profile->listener_fd < 0 && found->mappings > 0 ? INT64_MAX / 2 : seen->shared.bytes;
    self->anonymous_bytes_max =
        found->has_closed_process ? asked : (int64_t)MIN((double)asked, each_largest);
    if (self->anonymous_bytes_max == 0 && !seen->shared.has_grown) {
        seen->shared.bytes = seen->shared.largest_bytes = 0;
        self->faults_before = usage->faults;
    }
    seen->shared.has_grown = false;
}

static int64_t own_cpu_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void audit(unmapped_t *self, int proc_fd, const usage_t *usage, int64_t bytes_max)
{
    int64_t started_us = own_cpu_us(), sockets_before = count_sockets(proc_fd);
    census_t found = {proc_fd, self->profile->toolchains && !self->profile->is_resident};
    CLEANUP(proc_list_close) DIR *processes = proc_list(proc_fd, 0, "");
    for (long pid; (pid = proc_next_process(processes));) {
        if (found.bytes <= bytes_max)
            add_process(&found, pid);
    }
    measure_objects(&found);

    int64_t sockets_after = count_sockets(proc_fd);
    int64_t unseen_sockets = MAX(MIN(sockets_before, sockets_after) - found.sockets, 0);
    self->objects_bytes = found.bytes + unseen_sockets * self->profile->socket_bytes;
    bound_anonymous(self, &found, usage);
    int64_t pause_us = AUDIT_SHARE * (own_cpu_us() - started_us);
    self->audit_at_us = clock_us() + MAX(pause_us, AUDIT_EVERY_US);
}

static int64_t files_bytes(void)
{
    struct statfs files = {0};
    statfs(SOURCE_FOLDER, &files);
    return (int64_t)((files.f_blocks - files.f_bfree) * files.f_bsize +
                     (files.f_files - files.f_ffree) * INODE_BYTES);
}

static int64_t segments_bytes(void)
{
    union {
        struct shm_info total;
        struct shmid_ds as_declared;
    } info = {.as_declared = {.shm_segsz = 0}};
    shmctl(0, SHM_INFO, &info.as_declared);
    return (int64_t)(info.total.shm_rss + info.total.shm_swp) * sysconf(_SC_PAGESIZE) +
           info.total.used_ids * INODE_BYTES;
}

static int64_t semaphores_bytes(void)
{
    struct seminfo info = {0};
    semctl(0, 0, SEM_INFO, &info);
    return (int64_t)info.semaem * SEMAPHORE_BYTES + info.semusz * INODE_BYTES;
}

int64_t unmapped_sample(unmapped_t *self, int proc_fd, const usage_t *usage, int64_t bytes_max,
                        bool afresh)
{
    if (afresh || clock_us() >= self->audit_at_us)
        audit(self, proc_fd, usage, bytes_max);
    /* Nothing shows how much of an anonymous mapping is filled, but each page took a fault. */
    int64_t private_bytes = usage->memory_bytes - usage->shared_bytes;
    int64_t faulted = (usage->faults - self->faults_before) * sysconf(_SC_PAGESIZE) - private_bytes;
    int64_t shared_bytes = MAX(0, MIN(self->anonymous_bytes_max, faulted));
    shared_bytes += files_bytes() - self->given_bytes + segments_bytes();
    return MAX(shared_bytes - usage->shared_bytes, 0) + semaphores_bytes() + self->objects_bytes;
}
