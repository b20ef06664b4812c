#include "watch.h"

#include <errno.h>
#include <ftw.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "record.h"
#include "tree.h"
#include "util.h"

enum kind { STARTED, CREATED, WRITTEN, REMOVED, RENAMED, CHANGED, OVERFLOW };

enum {
    EVENTS = IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MOVE_SELF | IN_ONLYDIR |
             IN_EXCL_UNLINK,
};

struct watched {
    int number;
    char *path;
};

/* Every path begins with this. A directory that is held open would never report its removal. */
static char root[PATH_MAX];
static int notifier;
static void *by_number;
static bool announcing;

static int compare(const void *a, const void *b)
{
    return ((const struct watched *)a)->number - ((const struct watched *)b)->number;
}

static int announce(enum kind kind, const char *path)
{
    const char *name = path + strlen(root);
    return send_u64(kind) < 0 ? -1 : send_string(name + (*name == '/'));
}

static struct watched *find(int number)
{
    struct watched **found = tfind(&(struct watched){.number = number}, &by_number, compare);
    return found ? *found : NULL;
}

static int add(const char *path)
{
    int number = inotify_add_watch(notifier, path, EVENTS);
    if (number < 0)
        return -1;
    struct watched *entry = find(number); /* it is known already if it was moved */
    if (!entry) {
        struct watched key = {.number = number};
        struct watched **slot = tsearch(&key, &by_number, compare);
        if (!slot || !(entry = *slot = calloc(1, sizeof *entry)))
            _exit(ENOMEM);
        entry->number = number;
    }
    free(entry->path);
    if (asprintf(&entry->path, "%s", path) < 0)
        _exit(ENOMEM);
    return 0;
}

/* What was made in a new directory before its watch began would otherwise go unseen. */
static int visit(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status;
    if (type == FTW_D && add(path) < 0 && errno == ENOSPC)
        return -1;
    return announcing && where->level > 0 ? announce(CREATED, path) : 0;
}

static int add_tree(const char *path)
{
    return nftw(path, visit, 32, FTW_PHYS) < 0 && errno != ENOENT ? -1 : 0;
}

static enum kind kind_of(uint32_t mask)
{
    return mask & (IN_CREATE | IN_MOVED_TO) ? CREATED
           : mask & IN_MODIFY               ? WRITTEN
           : mask & IN_DELETE               ? REMOVED
           : mask & IN_MOVED_FROM           ? RENAMED
                                            : CHANGED;
}

static int handle(const struct inotify_event *event, bool recursive)
{
    static uint32_t own_rename;
    struct watched *directory = find(event->wd);
    if (event->mask & IN_Q_OVERFLOW)
        return announce(OVERFLOW, root);
    errno = ENOENT;
    if (directory && (event->mask & (IN_IGNORED | IN_MOVE_SELF)) && strcmp(directory->path, root) == 0)
        return -1;
    if (directory && (event->mask & IN_IGNORED)) {
        tdelete(directory, &by_number, compare);
        free(directory->path);
        free(directory);
        return 0;
    }
    if (!directory || event->len == 0 || (event->cookie != 0 && event->cookie == own_rename))
        return 0;
    if (strncmp(event->name, TREE_TEMPORARY, strlen(TREE_TEMPORARY)) == 0) {
        own_rename = event->cookie;
        return 0;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory->path, event->name);
    enum kind kind = kind_of(event->mask);
    /* The kernel calls a file that has no name yet, as an upload has none, by # and its number. */
    if (event->name[0] == '#' && (kind == WRITTEN || kind == CHANGED) && access(path, F_OK) < 0)
        return 0;
    if (announce(kind, path) < 0)
        return -1;
    return recursive && kind == CREATED && (event->mask & IN_ISDIR) ? add_tree(path) : 0;
}

int watch_directory(struct reader *request)
{
    static _Alignas(struct inotify_event) char events[MAX_DATA];
    snprintf(root, sizeof root, "%s/.", take_string(request));
    bool recursive = take_u32(request) != 0;
    if ((notifier = inotify_init1(IN_CLOEXEC)) < 0 || add(root) < 0 ||
        (recursive && add_tree(root) < 0) || announce(STARTED, root) < 0)
        return -1;
    announcing = true;
    for (ssize_t got; fflush(stdout) == 0 && (got = read(notifier, events, sizeof events)) > 0;) {
        for (char *next = events; next < events + got;) {
            const struct inotify_event *event = (void *)next;
            if (handle(event, recursive) < 0)
                return -1;
            next += sizeof *event + event->len;
        }
    }
    return -1;
}
