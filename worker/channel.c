#include "worker/channel.h"

#include <sys/socket.h>

#define FDS_BYTES (CELL_FD_COUNT * sizeof(int))

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(FDS_BYTES)];
} rights_t;

int control_send(int fd, const control_t *control, const int *fds)
{
    rights_t rights = {.space = {0}};
    struct iovec body = {(void *)control, sizeof(*control)};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    if (fds) {
        size_t size = 0;
        while (size < FDS_BYTES && fds[size / sizeof(int)] >= 0)
            size += sizeof(int);
        rights.header.cmsg_len = CMSG_LEN(size);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&rights.header), fds, size);
        message.msg_control = &rights;
        message.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int control_receive(int fd, control_t *ret_control, int *ret_fds)
{
    rights_t rights = {.space = {0}};
    struct iovec body = {ret_control, sizeof(*ret_control)};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    if (ret_fds) {
        message.msg_control = &rights;
        message.msg_controllen = sizeof(rights);
    }
    if (recvmsg(fd, &message, MSG_CMSG_CLOEXEC) != sizeof(*ret_control))
        return -EPIPE;
    if (!ret_fds)
        return 0;
    /* Fewer arrive when the receiver is out of descriptors. The caller closes those that did. */
    size_t size = MAX(rights.header.cmsg_len, CMSG_LEN(0)) - CMSG_LEN(0);
    memcpy(ret_fds, CMSG_DATA(&rights.header), MIN(size, FDS_BYTES));
    return message.msg_flags & MSG_CTRUNC ? -EMFILE : 0;
}

void frame_add(buffer_t *out, frame_kind_t kind, bytes_t body)
{
    if (!body.data)
        return;
    buffer_append(out, &(frame_header_t){kind, MIN(body.size, UINT32_MAX)}, sizeof(frame_header_t));
    buffer_add(out, body);
}

bool frame_take(bytes_t *rest, frame_header_t *ret_header, bytes_t *ret_body)
{
    *ret_header = (frame_header_t){0};
    if (rest->size < sizeof(*ret_header))
        return false;
    memcpy(ret_header, rest->data, sizeof(*ret_header));
    if (rest->size - sizeof(*ret_header) < ret_header->size)
        return false;
    *ret_body = bytes_slice(*rest, sizeof(*ret_header), ret_header->size);
    *rest = bytes_slice(*rest, sizeof(*ret_header) + ret_header->size, SIZE_MAX);
    return true;
}
