/* The bpf system call, and an assembler for one program at a time. */
#pragma once

#include <stdint.h>

#include <linux/bpf.h>

enum { R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, FRAME };

int bpf(int command, union bpf_attr *attributes);
int bpf_new_map(uint32_t type, uint32_t key_bytes, uint32_t value_bytes, uint32_t entries, uint32_t flags);

/* For the commands on one entry. `other` is its value, or the next key. */
int bpf_entry(int command, int map, const void *key, const void *other);

void emit(int code, int to, int from, int offset, int value);

/* A jump ahead, to the next call of land with its label, which is below 8. */
void emit_jump(int code, int left, int right, int value, int label);
void land(int label);

/* `kind` is BPF_PSEUDO_MAP_FD, or BPF_PSEUDO_MAP_VALUE for the address of an array's first value. */
void emit_map(int to, int kind, int map);

/* Ends the program with that result, and loads it. The type id is of the function that it traces. */
int bpf_load(uint32_t type, uint32_t how, uint32_t type_id, int result);

#define SET(to, value) emit(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define COPY(to, from) emit(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define APPLY(operation, to, value) emit(BPF_ALU64 | BPF_##operation | BPF_K, to, 0, 0, value)
#define COMBINE(operation, to, from) emit(BPF_ALU64 | BPF_##operation | BPF_X, to, from, 0, 0)
#define LOAD(size, to, base, offset) emit(BPF_LDX | BPF_MEM | BPF_##size, to, base, (int)(offset), 0)
#define STORE(size, base, offset, from) emit(BPF_STX | BPF_MEM | BPF_##size, base, from, (int)(offset), 0)
#define PUT(size, base, offset, value) emit(BPF_ST | BPF_MEM | BPF_##size, base, 0, (int)(offset), value)
#define IF(test, left, value, label) emit_jump(BPF_JMP | BPF_##test | BPF_K, left, 0, value, label)
#define COMPARE(test, left, right, label) emit_jump(BPF_JMP | BPF_##test | BPF_X, left, right, 0, label)
#define CALL(helper) emit(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
