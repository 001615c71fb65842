/* A message is its length and then its text. A descriptor rides on the first byte. */
#include "exec/worker/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Attachment;

static int append_text(const char *text, size_t length, void *frame) {
    g_string_append_len(frame, text, (gssize)length);
    return 0;
}

bool skep_channel_send(int socket, SkepMessageKind kind, json_t *message, int fd) {
    uint64_t length = 0;
    g_autoptr(GString) frame = g_string_new_len((const char *)&length, sizeof length);
    json_object_set_new_nocheck(message, "kind", json_integer(kind));
    json_dump_callback(message, append_text, frame, JSON_COMPACT);
    json_decref(message);
    length = frame->len - sizeof length;
    memcpy(frame->str, &length, sizeof length);

    Attachment attachment = {
        .header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&attachment.header), &fd, sizeof fd);
    for (size_t n_sent = 0; n_sent < frame->len;) {
        struct msghdr header = {.msg_iov = &(struct iovec){frame->str + n_sent, frame->len - n_sent},
                                .msg_iovlen = 1,
                                .msg_control = &attachment,
                                .msg_controllen = fd >= 0 && n_sent == 0 ? sizeof attachment : 0};
        ssize_t n = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
        if (n < 0 && errno == ENOTSOCK)
            n = TEMP_FAILURE_RETRY(writev(socket, header.msg_iov, 1));
        if (n < 0)
            return false;
        n_sent += n;
    }
    return true;
}

static bool receive_bytes(int socket, void *out, size_t n_bytes, int *fd) {
    for (size_t n_received = 0; n_received < n_bytes;) {
        Attachment attachment;
        struct msghdr header = {.msg_iov = &(struct iovec){(char *)out + n_received, n_bytes - n_received},
                                .msg_iovlen = 1,
                                .msg_control = &attachment,
                                .msg_controllen = sizeof attachment};
        ssize_t n = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
        if (n < 0 && errno == ENOTSOCK) {
            header.msg_controllen = 0;
            n = TEMP_FAILURE_RETRY(readv(socket, header.msg_iov, 1));
        }
        if (n == 0)
            errno = 0;
        if (n <= 0)
            return false;
        if (CMSG_FIRSTHDR(&header))
            memcpy(fd, CMSG_DATA(&attachment.header), sizeof *fd);
        n_received += n;
    }
    return true;
}

json_t *skep_channel_receive(int socket, SkepMessageKind *kind, int *fd) {
    uint64_t length = 0;
    json_t *message = NULL;
    *fd = -1;
    if (receive_bytes(socket, &length, sizeof length, fd)) {
        g_autofree char *text = g_try_malloc(length);
        if (text && receive_bytes(socket, text, length, fd))
            message = json_loadb(text, length, 0, NULL);
    }
    if (message) {
        *kind = (SkepMessageKind)skep_message_integer(message, "kind");
    } else if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
    return message;
}

json_t *skep_message_from_numbers(const GArray *numbers) {
    json_t *json = json_array();
    for (uint32_t i = 0; i < numbers->len; i++)
        json_array_append_new(json, json_integer((json_int_t)g_array_index(numbers, uint64_t, i)));
    return json;
}

GArray *skep_message_numbers(const json_t *json) {
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < json_array_size(json); i++) {
        uint64_t number = json_integer_value(json_array_get(json, i));
        g_array_append_val(numbers, number);
    }
    return numbers;
}
