#include "layout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "util.h"

enum { MAX_DIRECTORIES = 2 };

static const char *directories[MAX_DIRECTORIES + 1];
static bool given;

/* The file is the paths, each ended by NUL. */
void layout_read(const char *path)
{
    static char text[MAX_DIRECTORIES * PATH_MAX + 1];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        directories[0] = "/home/user";
        return;
    }
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        die("read", path);
    given = true;
    const char *next = text;
    for (size_t i = 0; i < MAX_DIRECTORIES && next < text + sizeof text && *next; i++) {
        directories[i] = next;
        next += strlen(next) + 1;
    }
}

bool layout_is_given(void)
{
    return given;
}

const char *const *layout_directories(void)
{
    return directories;
}
