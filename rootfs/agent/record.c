#include "record.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "wire.h"

int receive(void *data, size_t length)
{
    if (fread(data, 1, length, stdin) == length)
        return 0;
    errno = EPROTO;
    return -1;
}

int send_bytes(const void *data, size_t length)
{
    return fwrite(data, 1, length, stdout) == length ? 0 : -1;
}

int receive_u64(uint64_t *value)
{
    uint8_t bytes[8];
    if (receive(bytes, sizeof bytes) < 0)
        return -1;
    *value = (uint64_t)get_u32(bytes) << 32 | get_u32(bytes + 4);
    return 0;
}

int send_u64(uint64_t value)
{
    uint8_t bytes[8];
    put_u64(bytes, value);
    return send_bytes(bytes, sizeof bytes);
}

int receive_path(char path[PATH_MAX])
{
    for (size_t length = 0; length < PATH_MAX; length++) {
        int next = getchar();
        if (next == EOF && length == 0)
            return 0;
        if (next == EOF)
            break;
        path[length] = (char)next;
        if (next == '\0')
            return 1;
    }
    errno = EPROTO;
    return -1;
}

int send_string(const char *text)
{
    return send_bytes(text, strlen(text) + 1);
}
