#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "helper.h"

struct host host = {.cgroup_parent = CGROUP_ROOT};

enum { SYSTEMD_FD = 3 };

static const char *socket_path, *jails;
static bool exit_with_stdin;

static _Noreturn void usage(void)
{
    refuse("usage: portfire-helper [--socket PATH] --jails DIRECTORY [--caller USER]\n"
           "         (--qemu PATH | --firecracker PATH [--jailer PATH] |\n"
           "          (--gvisor PATH | --container PATH) --trees DIRECTORY)\n"
           "         [--cgroup-parent DIRECTORY] [--exit-with-stdin]");
}

static const char *resolve(const char *path)
{
    const char *real = realpath(path, NULL);
    must(real ? 0 : -1, "find", path);
    return real;
}

static const char *own_directory(const char *path)
{
    struct stat status;
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        must(-1, "create", path);
    must(stat(path, &status), "examine", path);
    if (status.st_uid != geteuid() || (status.st_mode & 022))
        refuse("%s must be writable by the helper's user alone", path);
    return resolve(path);
}

/* A static program has no name service, and a system user is in the file anyway. */
static uid_t uid_of(const char *user)
{
    if (*user && strlen(user) < 10 && !user[strspn(user, "0123456789")])
        return (uid_t)atoi(user);
    FILE *users = fopen("/etc/passwd", "re");
    const struct passwd *entry = NULL;
    while (users && (entry = fgetpwent(users)) && strcmp(entry->pw_name, user) != 0) {
    }
    if (users)
        fclose(users);
    if (!entry)
        refuse("there is no user %s", user);
    return entry->pw_uid;
}

static bool systemd_listens(void)
{
    const char *pid = getenv("LISTEN_PID");
    return pid && atoi(pid) == getpid();
}

static void parse(int argc, char **argv)
{
    static const struct option options[] = {
        {"socket", 1, NULL, 's'},        {"jails", 1, NULL, 'd'},
        {"caller", 1, NULL, 'u'},        {"qemu", 1, NULL, 'q'},
        {"firecracker", 1, NULL, 'f'},   {"jailer", 1, NULL, 'j'},
        {"cgroup-parent", 1, NULL, 'c'}, {"exit-with-stdin", 0, NULL, 'x'},
        {"gvisor", 1, NULL, 'g'},        {"container", 1, NULL, 'o'},
        {"trees", 1, NULL, 't'},         {NULL, 0, NULL, 0},
    };
    host.caller = geteuid();
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            socket_path = optarg;
            break;
        case 'd':
            jails = optarg;
            break;
        case 'u':
            host.caller = uid_of(optarg);
            break;
        case 'q':
        case 'f':
            host.vmm = option == 'q' ? QEMU : FIRECRACKER;
            host.program = resolve(optarg);
            break;
        case 'g':
        case 'o':
            host.vmm = option == 'g' ? GVISOR : CONTAINER;
            host.program = resolve(optarg);
            break;
        case 't':
            host.trees = own_directory(optarg);
            break;
        case 'j':
            host.jailer = resolve(optarg);
            break;
        case 'c':
            host.cgroup_parent = resolve(optarg);
            break;
        case 'x':
            exit_with_stdin = true;
            break;
        default:
            usage();
        }
    }
    if (optind < argc || !socket_path == !systemd_listens() || !jails || !host.program ||
        (host.jailer && host.vmm != FIRECRACKER) || is_runtime() != (host.trees != NULL))
        usage();
}

static bool apparmor_profile_is_loaded(void)
{
    bool found = false;
    FILE *profiles = fopen("/sys/kernel/security/apparmor/profiles", "re");
    for (char line[256]; profiles && !found && fgets(line, sizeof line, profiles);)
        found = strcmp(line, "portfire-vmm (enforce)\n") == 0;
    if (profiles)
        fclose(profiles);
    return found;
}

static void survey(void)
{
    host.root = geteuid() == 0;
    if (host.root && setgroups(0, NULL) < 0 && errno != EPERM)
        must(-1, "drop", "supplementary groups");
    if (host.vmm == FIRECRACKER && !host.jailer)
        return;
    host.namespaces = namespaces_work();
    host.cgroups = host.root ? cgroups_offered() : NO_CGROUPS;
    host.apparmor = host.jailer && apparmor_profile_is_loaded();
    host.landlock_abi = host.jailer || is_runtime() ? 0 : landlock_abi();
    if (is_runtime() && !(host.root && host.namespaces && has_every_uid() && host.cgroups != NO_CGROUPS))
        refuse("a runtime needs the host's own root, namespaces, and cgroups that it can write in %s",
               host.cgroup_parent);
    if (host.jailer && !(host.root && host.namespaces && host.cgroups == CGROUPS_V2))
        refuse("the jailer needs root, namespaces, and the cpu, memory and pids controllers of "
               "cgroup v2 in %s",
               host.cgroup_parent);
}

static int listen_for_caller(void)
{
    if (!socket_path) {
        must(fcntl(SYSTEMD_FD, F_SETFD, FD_CLOEXEC), "take", "systemd's socket");
        return SYSTEMD_FD;
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(socket_path) >= sizeof address.sun_path)
        refuse("the socket's path is too long: %s", socket_path);
    strcpy(address.sun_path, socket_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    must(fd, "make", "a socket");
    unlink(socket_path);
    must(bind(fd, (struct sockaddr *)&address, sizeof address), "bind", socket_path);
    must(lchown(socket_path, host.caller, (gid_t)-1), "hand over", socket_path);
    must(listen(fd, 128), "listen on", socket_path);
    return fd;
}

int main(int argc, char **argv)
{
    umask(077);
    close_range(systemd_listens() ? SYSTEMD_FD + 1 : SYSTEMD_FD, ~0u, 0);
    parse(argc, argv);
    survey();
    struct pollfd fds[] = {{.fd = listen_for_caller(), .events = POLLIN},
                           {.fd = exit_with_stdin ? STDIN_FILENO : -1, .events = POLLIN}};
    must(chdir(own_directory(jails)), "enter", jails);

    /* A terminal's interrupt is for our parent, which then needs us to clean up. */
    if (exit_with_stdin)
        setsid();
    /* VMMs are orphaned at once. Adopt them, and let the kernel reap them. */
    must(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "become", "a subreaper");
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    dprintf(STDOUT_FILENO, "ready\n");

    while (poll(fds, COUNT(fds), -1) < 0 || !fds[1].revents) {
        int connection = accept4(fds[0].fd, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0)
            continue;
        if (fork() == 0)
            serve(connection);
        close(connection);
    }
    return 0;
}
