/* The channel's vocabulary. docs/channel.md describes it; dev.portfire.channel is its other end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PROTOCOL_VERSION = 1,
    VSOCK_PORT = 1024,
    HEADER_BYTES = 9, /* payload length, stream, type */
    HELLO_STREAM = 0x50465245,
    NONCE_BYTES = 16,
    HELLO_BYTES = NONCE_BYTES + 8,
    MAX_DATA = 64 << 10,
    MAX_OPEN = 1 << 20,
    WINDOW = 256 << 10,
};

enum frame_type { FRAME_HELLO = 1, FRAME_OPEN, FRAME_DATA, FRAME_CREDIT, FRAME_END, FRAME_CLOSE };

enum operation {
    OP_CLOCK = 1,
    OP_RESEED,
    OP_SPAWN,
    OP_LIMIT,
    OP_START,
    OP_INPUT,
    OP_OUTPUT,
    OP_KILL,
    OP_RELEASE,
    OP_WRITE_FILES,
    OP_LIST_FILES,
    OP_READ_FILES,
    OP_NETWORK,
    OP_FREEZE,
    OP_SHADOW,
    OP_CONFINE,
    OP_HOLD,
    OP_USAGE,
    OP_JOB,
    OP_CONTROL,
    OP_FEED,
    OP_FOLLOW,
    OP_DIAL,
    OP_ERRAND,
    OP_RENEW,
    OP_OBSERVE,
    OP_SAMPLE,
    OP_SUDO,
    OP_COUNT,
};

/* Reads a payload. Past its end every value is zero or empty and `bad` is set: check it once. */
struct reader {
    uint8_t *next;
    size_t left;
    bool bad;
};

uint32_t take_u32(struct reader *reader);
uint64_t take_u64(struct reader *reader);
char *take_string(struct reader *reader);

/* A counted list as a NULL-terminated array that the caller frees. Its strings stay in place. */
char **take_strings(struct reader *reader);

uint32_t get_u32(const uint8_t *at);

/* These return the position after the value. */
uint8_t *put_u32(uint8_t *at, uint32_t value);
uint8_t *put_u64(uint8_t *at, uint64_t value);
