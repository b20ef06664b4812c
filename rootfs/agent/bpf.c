#include "bpf.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_INSTRUCTIONS = 256 };

static struct bpf_insn program[MAX_INSTRUCTIONS];
static int awaited[MAX_INSTRUCTIONS]; /* a jump's label plus one, until that has landed */
static int length;

int bpf(int command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
}

int bpf_new_map(uint32_t type, uint32_t key_bytes, uint32_t value_bytes, uint32_t entries, uint32_t flags)
{
    union bpf_attr map;
    memset(&map, 0, sizeof map);
    map.map_type = type;
    map.key_size = key_bytes;
    map.value_size = value_bytes;
    map.max_entries = entries;
    map.map_flags = flags;
    return bpf(BPF_MAP_CREATE, &map);
}

int bpf_entry(int command, int map, const void *key, const void *other)
{
    union bpf_attr entry;
    memset(&entry, 0, sizeof entry);
    entry.map_fd = (uint32_t)map;
    entry.key = (uintptr_t)key;
    entry.value = (uintptr_t)other;
    return bpf(command, &entry);
}

/* The kernel refuses a program that is cut short. */
void emit(int code, int to, int from, int offset, int value)
{
    if (length < MAX_INSTRUCTIONS)
        program[length++] =
            (struct bpf_insn){(uint8_t)code, (uint8_t)to & 15, (uint8_t)from & 15, (int16_t)offset, value};
}

void emit_jump(int code, int left, int right, int value, int label)
{
    emit(code, left, right, 0, value);
    awaited[length - 1] = label + 1;
}

void land(int label)
{
    for (int i = 0; i < length; i++) {
        if (awaited[i] == label + 1) {
            program[i].off = (int16_t)(length - i - 1);
            awaited[i] = 0;
        }
    }
}

void emit_map(int to, int kind, int map)
{
    emit(BPF_LD | BPF_DW | BPF_IMM, to, kind, 0, map);
    emit(0, 0, 0, 0, 0);
}

int bpf_load(uint32_t type, uint32_t how, uint32_t type_id, int result)
{
    SET(R0, result);
    emit(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = type;
    request.expected_attach_type = how;
    request.attach_btf_id = type_id;
    request.insns = (uintptr_t)program;
    request.insn_cnt = (uint32_t)length;
    /* The kernel lets only programs that are offered under such terms read its memory. */
    request.license = (uintptr_t) "Dual MIT/GPL";
    length = 0;
    return bpf(BPF_PROG_LOAD, &request);
}
