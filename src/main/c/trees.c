/*
 * The host's kernel never mounts a template. tar writes it out as plain files, in a jail that can
 * write nowhere else, and as users who are nobody on the host.
 */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "view.h"

/* No tree's name has a dot. One change is made at a time, so the next clears what a crash left. */
#define DRAFT ".draft"

/* It goes from directory to directory, since a path may be too long to name. */
static void remove_draft(void)
{
    FTS *walk = fts_open((char *[]){DRAFT, NULL}, FTS_PHYSICAL | FTS_XDEV, NULL);
    must(walk ? 0 : -1, "walk", "a tree");
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D && remove(entry->fts_accpath) < 0 && errno != ENOENT)
            must(-1, "remove", "a tree");
    fts_close(walk);
}

static void take_turn(void)
{
    must(chdir(host.trees), "enter", host.trees);
    must(flock(open(".", O_DIRECTORY | O_CLOEXEC), LOCK_EX), "lock", host.trees);
    remove_draft();
}

static _Noreturn void run_tar(int archive, int complaints)
{
    must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "set up", "the namespaces");
    int tree = open(DRAFT, O_PATH | O_CLOEXEC);
    must(tree, "open", "a tree");
    must(mount("jail", DRAFT, "tmpfs", MS_NOSUID, "mode=755,size=1m"), "mount", "a jail");
    must(chdir(DRAFT), "enter", "a jail");
    umask(0);
    make_parents("tree/");
    must(mount(text("/proc/self/fd/%d", tree), "tree", NULL, MS_BIND, NULL), "bind", "a tree");
    offer_system();
    must(dup2(archive, STDIN_FILENO), "pass on", "the archive");
    must(dup2(complaints, STDOUT_FILENO) < 0 ? -1 : dup2(complaints, STDERR_FILENO), "pass on", "a pipe");
    enter_as_mapped_root(FIRST_MAPPED_ID);
    must(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0), "tie", "tar to its parent");
    execute("/bin/tar", (char *[]){"tar", "-xpf", "-", "--numeric-owner", "--warning=no-timestamp", "-C", "/tree", NULL});
}

void tree_unpack(const char *name, const char *path)
{
    int archive = open_as_caller(AT_FDCWD, path, O_RDONLY | O_CLOEXEC, S_IFREG), ends[2], status = 1;
    take_turn();
    if (access(name, F_OK) == 0)
        return;
    must(mkdir(DRAFT, 0755), "create", "a tree");
    must(chown(DRAFT, FIRST_MAPPED_ID, FIRST_MAPPED_ID), "hand over", "a tree");
    must(pipe2(ends, O_CLOEXEC), "make", "a pipe");
    signal(SIGCHLD, SIG_DFL);
    pid_t tar = fork_apart(true, -1);
    must(tar, "start", "tar");
    if (tar == 0) {
        reply_fd = ends[1];
        run_tar(archive, ends[1]);
    }
    close(ends[1]);
    char complaint[256] = "";
    if (read(ends[0], complaint, sizeof complaint - 1) != 0)
        kill(tar, SIGKILL);
    if (waitpid(tar, &status, 0) < 0 || status != 0 || *complaint) {
        remove_draft();
        refuse("cannot unpack the template: %s", complaint);
    }
    must(syncfs(open(".", O_DIRECTORY | O_CLOEXEC)), "write out", "a tree");
    must(rename(DRAFT, name), "name", "a tree");
}

void tree_remove(const char *name)
{
    take_turn();
    if (rename(name, DRAFT) < 0 && errno != ENOENT)
        must(-1, "remove the tree", name);
    remove_draft();
}
