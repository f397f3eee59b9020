#include "worker/cell/machine.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <linux/ipv6.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/embedded.h"
#include "base/file.h"
#include "worker/cell/proc.h"
#include "worker/cell/profile.h"

/* The files here stand in for those of /proc with the same names. */
#define STAND_INS SUPPORT_FOLDER "/proc"
#define EMPTY_FILE STAND_INS "/.file"
#define EMPTY_FOLDER STAND_INS "/.folder"
#define CORES_FOLDER "/sys/devices/system/cpu"
#define UUID "/sys/kernel/random/uuid"
#define HOST_FILE_BYTES_MAX (8 * MIB)
/* All the cells of a host share the kernel's few thousand terminals. */
#define TERMINAL_OPTIONS "newinstance,ptmxmode=0666,mode=0620,max=128"
#define LOOPBACK_INDEX 1

/* These lines of cpuinfo say what kind of processor it is, as its own instructions would. The rest,
 * such as a serial number or the microcode's version, are left out. */
static const char *const processor_keys[] = {
    "processor",       "vendor_id",        "cpu family", "model",        "model name",
    "stepping",        "cpu MHz",          "cache size", "physical id",  "siblings",
    "core id",         "cpu cores",        "fpu",        "flags",        "bogomips",
    "cache_alignment", "address sizes",    "BogoMIPS",   "Features",     "CPU implementer",
    "CPU variant",     "CPU architecture", "CPU part",   "CPU revision", "isa",
};

/* These files of /proc are copied. They tell what the kernel can do, and not what it is doing. */
static const char *const copied[] = {
    "filesystems",
    "sys/fs/pipe-max-size",
    "sys/kernel/hostname",
    "sys/kernel/osrelease",
    "sys/kernel/ostype",
    "sys/kernel/pid_max",
    "sys/net/core/somaxconn",
    "sys/net/ipv4/ip_local_port_range",
    "sys/vm/max_map_count",
    "sys/vm/overcommit_memory",
};

static const embedded_t fixed[] = {
    {EMPTY_FILE, ""},
    {STAND_INS UUID, ""},
    {STAND_INS "/loadavg", "0.00 0.00 0.00 1/1 1\n"},
    {STAND_INS "/swaps", "Filename\tType\tSize\tUsed\tPriority\n"},
    {STAND_INS "/vmstat", "pgpgin 0\npgpgout 0\npswpin 0\npswpout 0\n"},
    {0},
};

static int make(const char *path, bytes_t text, fault_t *fault)
{
    int r = file_make_parents(AT_FDCWD, path + 1, fault);
    return r < 0 ? r : file_write(AT_FDCWD, path + 1, O_CREAT, text, fault);
}

/* A file that the host lacks is left out. */
static int copy(const char *source, const char *target, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    if (file_read(AT_FDCWD, source, HOST_FILE_BYTES_MAX, &text, fault) < 0)
        return 0;
    return make(target, buffer_bytes(&text), fault);
}

static bool has_key(bytes_t line, const char *key)
{
    size_t length = strlen(key);
    return line.size > length && memcmp(line.data, key, length) == 0 &&
           line.data[length + strspn(line.data + length, " \t")] == ':';
}

static int describe_processors(const cpu_set_t *cores, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t hosts = {0};
    CLEANUP(buffer_free) buffer_t ours = {0};
    if (file_read(AT_FDCWD, "/proc/cpuinfo", HOST_FILE_BYTES_MAX, &hosts, fault) < 0)
        return fault_code(fault);
    bool is_ours = false;
    for (bytes_t rest = buffer_bytes(&hosts), line; bytes_split(&rest, '\n', &line);) {
        if (has_key(line, "processor"))
            is_ours = CPU_ISSET(strtoul(strchr(line.data, ':') + 1, NULL, 10), cores);
        bool is_kept = line.size == 0;
        for (size_t i = 0; i < ARRAY_LEN(processor_keys); i++)
            is_kept |= has_key(line, processor_keys[i]);
        if (is_ours && is_kept)
            buffer_format(&ours, "%.*s\n", BYTES_FORMAT(line));
    }
    return make(STAND_INS "/cpuinfo", buffer_bytes(&ours), fault);
}

/* The cores keep the host's numbers, which are what sched_getaffinity() and getcpu() give. */
static int describe_cores(const cpu_set_t *cores, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t online = {0};
    int last = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, cores))
            continue;
        if (online.size == 0 || last != core - 1)
            buffer_join(&online, ",", bytes_of(digits_of(core).text));
        else if (!CPU_ISSET(core + 1, cores))
            buffer_format(&online, "-%d", core);
        last = core;
        CLEANUP(memory_free)
        char *siblings = string_format(CORES_FOLDER "/cpu%d/topology/core_cpus_list", core);
        if (copy(siblings, siblings, fault) < 0)
            return fault_code(fault);
    }
    buffer_append(&online, "\n", 1);
    CLEANUP(memory_free) char *possible = string_format("0-%d\n", last);
    if (make(CORES_FOLDER "/online", buffer_bytes(&online), fault) < 0 ||
        make(CORES_FOLDER "/present", buffer_bytes(&online), fault) < 0)
        return fault_code(fault);
    return make(CORES_FOLDER "/possible", bytes_of(possible), fault);
}

static long uptime_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec + 1;
}

/* The cores have always been idle. The time of the boot is the true one, which any process can
 * work out, since a process's own start is counted from it. */
static int describe_activity(const cpu_set_t *cores, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t hosts = {0};
    CLEANUP(buffer_free) buffer_t ours = {0};
    if (file_read(AT_FDCWD, "/proc/stat", HOST_FILE_BYTES_MAX, &hosts, fault) < 0)
        return fault_code(fault);
    long idle = uptime_s() * sysconf(_SC_CLK_TCK);
    buffer_format(&ours, "cpu  0 0 0 %ld 0 0 0 0 0 0\n", idle * CPU_COUNT(cores));
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, cores))
            buffer_format(&ours, "cpu%d 0 0 0 %ld 0 0 0 0 0 0\n", core, idle);
    const char *boot = strstr(hosts.data, "\nbtime ");
    buffer_format(&ours,
                  "intr 0\nctxt 0\nbtime %lld\nprocesses 1\nprocs_running 1\nprocs_blocked 0\n"
                  "softirq 0 0 0 0 0 0 0 0 0 0 0\n",
                  boot ? strtoll(boot + strlen("\nbtime "), NULL, 10) : 0);
    return make(STAND_INS "/stat", buffer_bytes(&ours), fault);
}

static int describe_kernel(fault_t *fault)
{
    for (const embedded_t *file = fixed; file->path; file++)
        if (make(file->path, bytes_of(file->text), fault) < 0)
            return fault_code(fault);
    for (size_t i = 0; i < ARRAY_LEN(copied); i++) {
        CLEANUP(memory_free) char *source = string_format("/proc/%s", copied[i]);
        CLEANUP(memory_free) char *target = string_format(STAND_INS "/%s", copied[i]);
        if (copy(source, target, fault) < 0)
            return fault_code(fault);
    }
    struct utsname names;
    uname(&names);
    CLEANUP(memory_free)
    char *version = string_format("Linux version %s %s\n", names.release, names.version);
    if (make(STAND_INS "/version", bytes_of(version), fault) < 0)
        return fault_code(fault);
    return copy("/proc" UUID, STAND_INS "/sys/kernel/random/boot_id", fault);
}

int machine_describe(fault_t *fault)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof(cores), &cores) < 0)
        return fault_errno(fault, "cannot list the cores");
    /* The worker sets this for the sake of reflexes, and nproc would print it. */
    unsetenv("OMP_NUM_THREADS");
    setenv("USER", "reflex", true); /* A box's agent replaces it. */
    if (describe_kernel(fault) < 0 || describe_processors(&cores, fault) < 0 ||
        describe_cores(&cores, fault) < 0 || describe_activity(&cores, fault) < 0 ||
        file_make_parents(AT_FDCWD, "." EMPTY_FOLDER "/", fault) < 0)
        return fault_code(fault);
    return file_make_parents(AT_FDCWD, "./dev/pts/", fault);
}

/* Hides an entry of /proc behind its stand-in, or else behind an empty file or folder. */
static int cover(const struct dirent *entry, fault_t *fault)
{
    CLEANUP(memory_free) char *target = string_format("/proc/%s", entry->d_name);
    CLEANUP(memory_free) char *cells = string_format(OWN_PROC_FOLDER "/%s", entry->d_name);
    CLEANUP(memory_free) char *zygotes = string_format(STAND_INS "/%s", entry->d_name);
    const char *source = access(cells, F_OK) == 0     ? cells
                         : access(zygotes, F_OK) == 0 ? zygotes
                         : entry->d_type == DT_DIR    ? EMPTY_FOLDER
                                                      : EMPTY_FILE;
    if (mount(source, target, NULL, MS_BIND | MS_REC, NULL) < 0)
        return fault_errno(fault, "cannot cover %s", target);
    return 0;
}

/* A /proc that shows only processes has nowhere to mount a stand-in. So this is a whole one, in
 * which every entry is covered but the processes and the links, such as `self`. */
static int mount_proc(fault_t *fault)
{
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, "hidepid=ptraceable") <
            0 ||
        mount("/proc" UUID, STAND_INS UUID, NULL, MS_BIND, NULL) < 0)
        return fault_errno(fault, "cannot mount the cell's /proc");
    CLEANUP(proc_list_close) DIR *entries = opendir("/proc");
    if (!entries)
        return fault_errno(fault, "cannot list the cell's /proc");
    for (const struct dirent *entry; errno = 0, entry = readdir(entries);) {
        const char *name = entry->d_name;
        bool is_shown = !name[strspn(name, "0123456789")] || !name[strspn(name, ".")];
        if (!is_shown && entry->d_type != DT_LNK && cover(entry, fault) < 0)
            return fault_code(fault);
    }
    return errno ? fault_errno(fault, "cannot list the cell's /proc") : 0;
}

/* To getaddrinfo() with AI_ADDRCONFIG, a machine with no address but 127.0.0.1 and ::1 has neither
 * kind of network, and it would not even find localhost. A host may have turned IPv6 off. */
static int add_addresses(fault_t *fault)
{
    struct ifreq second = {.ifr_name = "lo:1"};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {inet_addr("127.0.1.1")}};
    memcpy(&second.ifr_addr, &address, sizeof(address));
    CLEANUP(fd_close) int four = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    /* Loopback gets its usual address as it comes up, and that must be its first. */
    if (ioctl(four, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) < 0 ||
        ioctl(four, SIOCSIFADDR, &second) < 0)
        return fault_errno(fault, "cannot give loopback an address");
    struct in6_ifreq local = {.ifr6_prefixlen = 128, .ifr6_ifindex = LOOPBACK_INDEX};
    inet_pton(AF_INET6, "fd00::1", &local.ifr6_addr);
    CLEANUP(fd_close) int six = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ioctl(six, SIOCSIFADDR, &local);
    return 0;
}

int machine_enter(fault_t *fault)
{
    CLEANUP(memory_free) char *uptime = string_format("%ld.00 %ld.00\n", uptime_s(), uptime_s());
    if (mkdir(OWN_PROC_FOLDER, 0755) < 0 ||
        mount("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, TERMINAL_OPTIONS) < 0)
        return fault_errno(fault, "cannot mount the cell's terminals");
    if (file_write(AT_FDCWD, OWN_PROC_FOLDER "/uptime", O_CREAT, bytes_of(uptime), fault) < 0 ||
        file_write(AT_FDCWD, MEMINFO_FILE, O_CREAT, bytes_of(""), fault) < 0 ||
        mount_proc(fault) < 0)
        return fault_code(fault);
    return add_addresses(fault);
}

void machine_sysinfo(struct sysinfo *ret_info)
{
    CLEANUP(proc_file_wipe) proc_file_t file = {0};
    CLEANUP(fd_close) int fd = open(MEMINFO_FILE, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    unsigned long bytes = read(fd, file.text, sizeof(file.text) - 1) > 0
                              ? (unsigned long)proc_number(&file, "MemTotal:") * KIB
                              : 0;
    /* The answer goes to a job, so its padding must not hold anything of init's. */
    memset(ret_info, 0, sizeof(*ret_info));
    ret_info->uptime = uptime_s();
    ret_info->totalram = ret_info->freeram = bytes;
    ret_info->procs = ret_info->mem_unit = 1;
}
