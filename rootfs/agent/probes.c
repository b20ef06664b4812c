#include "probes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <linux/btf.h>

#include "bpf.h"
#include "btf.h"
#include "util.h"

#define SHARED(member) offsetof(struct tallies, member)

/* Every program has its arguments in R6, and the tallies in R9. */
enum { ARGUMENTS = R6, TALLIES = R9 };
enum label { END, FOUND, FULL, SKIP, OTHER };
enum { KEY = -MAX_KEY, TEXT = KEY + 4, VALUE = KEY - 16, OPENED_TO_EXECUTE = 0x20, FIRST_RESTART_ERROR = 512 };

struct table tables[KINDS] = {
    [CONNECTION] = {4 + sizeof(struct sockaddr_un) + 6, 512, -1},
    [REFUSED_PATH] = {256, 128, -1},
    [PROGRAM] = {MAX_KEY, 512, -1},
    [FAILURE] = {8, 512, -1},
    [OPENED] = {256, 2048, -1},
};

static int shared = -1, filter_mode;

/* Leaves the task in R0. */
static void begin(void)
{
    COPY(ARGUMENTS, R1);
    CALL(get_current_task_btf);
    LOAD(W, R1, R0, filter_mode);
    IF(JEQ, R1, 0, END);
    emit_map(TALLIES, BPF_PSEUDO_MAP_VALUE, shared);
}

static int finish(uint32_t how, const char *name)
{
    char tracepoint[64];
    snprintf(tracepoint, sizeof tracepoint, "btf_trace_%s", name);
    land(END);
    uint32_t id = how == BPF_TRACE_RAW_TP ? btf_id(BTF_KIND_TYPEDEF, tracepoint) : btf_id(BTF_KIND_FUNC, name);
    AUTO_CLOSE int program = bpf_load(BPF_PROG_TYPE_TRACING, how, id, 0);
    union bpf_attr link;
    memset(&link, 0, sizeof link);
    link.raw_tracepoint.prog_fd = (uint32_t)program;
    return program < 0 ? -1 : bpf(BPF_RAW_TRACEPOINT_OPEN, &link);
}

static void only_when_tracing(void)
{
    LOAD(B, R1, TALLIES, SHARED(tracing));
    IF(JEQ, R1, 0, END);
}

static void increment(int base, size_t offset)
{
    SET(R5, 1);
    emit(BPF_STX | BPF_ATOMIC | BPF_DW, base, R5, (int)offset, BPF_ADD);
}

static void count(enum counter counter)
{
    increment(TALLIES, SHARED(counters) + counter * sizeof(uint64_t));
}

static void point_at_stack(int to, int offset)
{
    COPY(to, FRAME);
    APPLY(ADD, to, offset);
}

static void clear_key(enum kind kind)
{
    for (int at = 0; at < (int)tables[kind].key_bytes; at += 8)
        PUT(DW, FRAME, KEY + at, 0);
}

static void name_entry(enum kind kind)
{
    emit_map(R1, BPF_PSEUDO_MAP_FD, tables[kind].map);
    point_at_stack(R2, KEY);
}

/* Counts the key that is on the stack, and ends the program. */
static void note(enum kind kind)
{
    name_entry(kind);
    CALL(map_lookup_elem);
    IF(JNE, R0, 0, FOUND);
    CALL(ktime_get_ns);
    PUT(DW, FRAME, VALUE, 0);
    STORE(DW, FRAME, VALUE + 8, R0);
    name_entry(kind);
    point_at_stack(R3, VALUE);
    SET(R4, BPF_NOEXIST);
    CALL(map_update_elem);
    name_entry(kind);
    CALL(map_lookup_elem);
    IF(JEQ, R0, 0, FULL);
    PUT(B, TALLIES, SHARED(has_news) + kind, 1);
    land(FOUND);
    increment(R0, 0);
    IF(JA, 0, 0, END);
    land(FULL);
    count(DROPPED);
    IF(JA, 0, 0, END);
}

/* The call's number is in R8, and the registers are in R7. Only this name is the program's own copy. */
static void name_refused_path(void)
{
    static const char *const registers[] = {"di", "si", "dx"};
    PUT(DW, TALLIES, SHARED(refused_task), 0);
    clear_key(REFUSED_PATH);
    STORE(W, FRAME, KEY, R8);
    COMBINE(ADD, R8, TALLIES);
    LOAD(B, R1, R8, SHARED(path_argument));
    SET(R3, 0);
    for (int i = 0; i < (int)COUNT(registers); i++) {
        IF(JNE, R1, i + 1, SKIP);
        LOAD(DW, R3, R7, btf_offset("pt_regs", registers[i]));
        land(SKIP);
    }
    point_at_stack(R1, TEXT);
    SET(R2, (int)tables[REFUSED_PATH].key_bytes - 4);
    CALL(probe_read_user_str);
    note(REFUSED_PATH);
}

/* Like the kernel, it heeds only the lower half of the number. */
static void load_call_number(void)
{
    LOAD(DW, R7, ARGUMENTS, 0);
    LOAD(W, R8, R7, btf_offset("pt_regs", "orig_ax"));
    IF(JGE, R8, SYSTEM_CALLS, END);
}

static int watch_calls(void)
{
    begin();
    load_call_number();
    COPY(R1, R8);
    APPLY(LSH, R1, 3);
    COMBINE(ADD, R1, TALLIES);
    increment(R1, SHARED(counters));
    LOAD(DW, R2, ARGUMENTS, 8);
    IF(JLE, R2, -FIRST_RESTART_ERROR, END);
    count(FAILURES);
    IF(JEQ, R2, -EPERM, SKIP);
    IF(JEQ, R2, -EROFS, SKIP);
    IF(JNE, R2, -EACCES, OTHER);
    land(SKIP);
    count(FORBIDDEN);
    IF(JNE, R2, -EACCES, OTHER);
    LOAD(DW, R1, TALLIES, SHARED(refused_task));
    COMPARE(JNE, R1, R0, OTHER);
    name_refused_path();
    land(OTHER);
    only_when_tracing();
    APPLY(NEG, R2, 0);
    APPLY(LSH, R2, 16);
    COMBINE(OR, R2, R8);
    STORE(DW, FRAME, KEY, R2);
    note(FAILURE);
    return finish(BPF_TRACE_RAW_TP, "sys_exit");
}

/* Marks the task if a security module refused it, and ends the program unless that agreed. */
static void heed_verdict(void)
{
    COPY(R7, R0);
    COPY(R1, ARGUMENTS);
    point_at_stack(R2, VALUE);
    CALL(get_func_ret);
    LOAD(W, R1, FRAME, VALUE);
    IF(JEQ, R1, 0, SKIP);
    STORE(DW, TALLIES, SHARED(refused_task), R7);
    IF(JA, 0, 0, END);
    land(SKIP);
}

static int watch_changes(void)
{
    static const char *const hooks[] = {
        "security_path_mknod", "security_path_mkdir",   "security_path_rmdir",  "security_path_unlink",
        "security_path_link",  "security_path_symlink", "security_path_rename", "security_path_truncate",
    };
    for (size_t i = 0; i < COUNT(hooks); i++) {
        begin();
        heed_verdict();
        if (finish(BPF_TRACE_FEXIT, hooks[i]) < 0)
            return -1;
    }
    return 0;
}

static int watch_files(void)
{
    begin();
    heed_verdict();
    only_when_tracing();
    /* An overlay opens its own files with borrowed credentials. */
    LOAD(DW, R1, R7, btf_offset("task_struct", "cred"));
    LOAD(DW, R2, R7, btf_offset("task_struct", "real_cred"));
    COMPARE(JNE, R1, R2, END);
    clear_key(OPENED);
    LOAD(DW, R1, ARGUMENTS, 0);
    LOAD(W, R8, R1, btf_offset("file", "f_flags"));
    APPLY(AND, R8, O_ACCMODE | O_TRUNC | OPENED_TO_EXECUTE);
    APPLY(ADD, R1, btf_offset("file", "f_path"));
    point_at_stack(R2, TEXT);
    SET(R3, (int)tables[OPENED].key_bytes - 4);
    CALL(d_path);
    IF(JSGE, R0, 0, SKIP);
    APPLY(OR, R8, CUT); /* and the text is the end of the path */
    land(SKIP);
    STORE(W, FRAME, KEY, R8);
    note(OPENED);
    return finish(BPF_TRACE_FEXIT, "security_file_open");
}

static void hold_below(int length, int most)
{
    IF(JLE, length, most, SKIP);
    SET(length, most);
    land(SKIP);
}

/* The new program has not run yet, so its arguments are still as they were given. */
static int watch_programs(void)
{
    begin();
    only_when_tracing();
    LOAD(DW, R7, R0, btf_offset("task_struct", "mm"));
    clear_key(PROGRAM);
    LOAD(DW, R3, R7, btf_offset("mm_struct", "arg_start"));
    LOAD(DW, R2, R7, btf_offset("mm_struct", "arg_end"));
    COMBINE(SUB, R2, R3);
    STORE(W, FRAME, KEY, R2);
    hold_below(R2, MAX_KEY - 4 - PROGRAM_PATH_BYTES);
    point_at_stack(R1, TEXT + PROGRAM_PATH_BYTES);
    CALL(probe_read_user);
    LOAD(DW, R3, ARGUMENTS, 16);
    LOAD(DW, R3, R3, btf_offset("linux_binprm", "filename"));
    point_at_stack(R1, TEXT);
    SET(R2, PROGRAM_PATH_BYTES);
    CALL(probe_read_kernel_str);
    note(PROGRAM);
    return finish(BPF_TRACE_RAW_TP, "sched_process_exec");
}

static int watch_addresses(bool in_message)
{
    begin();
    LOAD(DW, R3, ARGUMENTS, 8);
    if (in_message) {
        LOAD(W, R2, R3, btf_offset("msghdr", "msg_namelen"));
        LOAD(DW, R3, R3, btf_offset("msghdr", "msg_name"));
    } else {
        LOAD(DW, R2, ARGUMENTS, 16);
    }
    IF(JEQ, R3, 0, END);
    clear_key(CONNECTION);
    LOAD(DW, R1, ARGUMENTS, 0);
    LOAD(H, R1, R1, btf_offset("socket", "type"));
    STORE(W, FRAME, KEY, R1);
    hold_below(R2, sizeof(struct sockaddr_un));
    point_at_stack(R1, TEXT);
    CALL(probe_read_kernel);
    note(CONNECTION);
    return finish(BPF_TRACE_FENTRY, in_message ? "security_socket_sendmsg" : "security_socket_connect");
}

static void count_one_of(enum counter usual, enum counter other)
{
    count(usual);
    IF(JA, 0, 0, END);
    land(OTHER);
    count(other);
}

static int watch_births(void)
{
    begin();
    LOAD(DW, R1, ARGUMENTS, 8);
    LOAD(W, R2, R1, btf_offset("task_struct", "pid"));
    LOAD(W, R3, R1, btf_offset("task_struct", "tgid"));
    COMPARE(JNE, R2, R3, OTHER);
    count_one_of(PROCESSES, THREADS);
    return finish(BPF_TRACE_RAW_TP, "sched_process_fork");
}

static int watch_faults(void)
{
    begin();
    LOAD(DW, R1, ARGUMENTS, 0);
    IF(JEQ, R1, SIGSEGV, SKIP);
    IF(JEQ, R1, SIGBUS, SKIP);
    IF(JEQ, R1, SIGABRT, SKIP); /* which is how libc ends a process with a damaged heap */
    IF(JNE, R1, SIGILL, END);
    land(SKIP);
    LOAD(DW, R1, ARGUMENTS, 16);
    LOAD(DW, R1, R1, btf_offset("sigaction", "sa_handler"));
    IF(JNE, R1, 0, OTHER);
    count_one_of(FATAL_FAULTS, HANDLED_FAULTS);
    return finish(BPF_TRACE_RAW_TP, "signal_deliver");
}

static struct tallies *attach_all(void)
{
    shared = bpf_new_map(BPF_MAP_TYPE_ARRAY, 4, sizeof(struct tallies), 1, BPF_F_MMAPABLE);
    for (struct table *table = tables; table < tables + KINDS; table++)
        if ((table->map = bpf_new_map(BPF_MAP_TYPE_HASH, table->key_bytes, sizeof(struct sighting),
                                      table->entries, 0)) < 0)
            return NULL;
    if (shared < 0 || btf_open() < 0)
        return NULL;
    filter_mode = btf_offset("task_struct", "seccomp");
    bool failed = watch_calls() < 0 || watch_files() < 0 || watch_changes() < 0 || watch_programs() < 0 ||
                  watch_addresses(false) < 0 || watch_addresses(true) < 0 || watch_births() < 0 ||
                  watch_faults() < 0;
    if (btf_close() < 0 || failed)
        return NULL;
    struct tallies *tallies = mmap(NULL, sizeof *tallies, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    if (tallies == MAP_FAILED)
        return NULL;
    for (int call = 0; call < SYSTEM_CALLS; call++)
        tallies->path_argument[call] = call == SYS_symlinkat                     ? 3
                                       : call == SYS_bind                        ? 0
                                       : call >= SYS_openat || call == SYS_symlink ? 2
                                                                                   : 1;
    return tallies;
}

struct tallies *probes_open(void)
{
    static struct tallies *tallies;
    static int error;
    if (!tallies && !error && !(tallies = attach_all()))
        error = errno;
    errno = error;
    return tallies;
}
