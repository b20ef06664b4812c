#include "errand.h"

#include <errno.h>
#include <stdio.h>

#include "changes.h"
#include "details.h"
#include "disk.h"
#include "job.h"
#include "tree.h"
#include "util.h"
#include "volume.h"
#include "watch.h"

static int (*const errands[])(struct reader *) = {
    tree_send, tree_receive, tree_move,    tree_remove,  watch_directory,
    jobs_list, disk_grow,    disk_flush,   volume_mount, volume_settle,
    changes_send, details_change,
};

int errand_run(struct reader *request)
{
    uint32_t errand = take_u32(request);
    errno = ENOSYS;
    if (errand >= COUNT(errands))
        return -1;
    int result = errands[errand](request), error = errno;
    if (fflush(stdout) != 0)
        return -1;
    errno = error;
    return result;
}
