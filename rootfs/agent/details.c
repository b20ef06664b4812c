#include "details.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "record.h"
#include "util.h"

#define PREFIX "user."

enum { MAX_ATTRIBUTES = 64, MAX_VALUE = 4096, MAX_NAME = 256 };

/* The last one looked up, since neighbours mostly share their owner. */
struct name {
    uint32_t id;
    char text[MAX_NAME];
};

static const char *next_account(FILE *file, bool is_group, uint32_t *id)
{
    const struct group *group = is_group ? fgetgrent(file) : NULL;
    const struct passwd *user = is_group ? NULL : fgetpwent(file);
    *id = group ? group->gr_gid : user ? user->pw_uid : 0;
    return group ? group->gr_name : user ? user->pw_name : NULL;
}

/* Its number, if it has none. */
static const char *name_of(uint32_t id, bool is_group)
{
    static struct name last[2];
    struct name *known = &last[is_group];
    if (known->text[0] && known->id == id)
        return known->text;
    known->id = id;
    snprintf(known->text, MAX_NAME, "%u", id);
    FILE *file = fopen(is_group ? "/etc/group" : "/etc/passwd", "re");
    if (!file)
        return known->text;
    uint32_t found = 0;
    const char *name;
    while ((name = next_account(file, is_group, &found)) && found != id) {
    }
    if (name)
        snprintf(known->text, MAX_NAME, "%s", name);
    fclose(file);
    return known->text;
}

static int send_attributes(const char *path)
{
    static char names[XATTR_LIST_MAX];
    ssize_t length = listxattr(path, names, sizeof names);
    int room = MAX_ATTRIBUTES;
    for (char *name = names; name < names + length && room > 0; name += strlen(name) + 1) {
        char value[MAX_VALUE];
        ssize_t got = strncmp(name, PREFIX, strlen(PREFIX)) ? -1 : getxattr(path, name, value, sizeof value - 1);
        if (got < 0)
            continue;
        value[got] = '\0';
        room--;
        if (send_u64(1) < 0 || send_string(name + strlen(PREFIX)) < 0 || send_string(value) < 0)
            return -1;
    }
    return send_u64(0);
}

int details_send(const char *path, const struct stat *status)
{
    struct stat target = *status;
    if (S_ISLNK(status->st_mode) && stat(path, &target) < 0)
        target.st_mode = 0;
    if (send_u64(target.st_mode) < 0 || send_string(name_of(status->st_uid, false)) < 0 ||
        send_string(name_of(status->st_gid, true)) < 0)
        return -1;
    return send_attributes(path);
}

/* A number with all bits set stays as it is. */
int details_change(struct reader *request)
{
    const char *path = take_string(request);
    uint32_t uid = take_u32(request), gid = take_u32(request), mode = take_u32(request);
    if (((uid & gid) != UINT32_MAX && chown(path, uid, gid) < 0) || (mode != UINT32_MAX && chmod(path, mode) < 0))
        return -1;
    for (uint32_t left = take_u32(request); left > 0 && !request->bad; left--) {
        const char *name = take_string(request), *value = take_string(request);
        if (setxattr(path, name, value, strlen(value), 0) < 0)
            return -1;
    }
    return 0;
}
