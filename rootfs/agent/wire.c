#include "wire.h"

#include <stdlib.h>
#include <string.h>

uint32_t get_u32(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

uint8_t *put_u32(uint8_t *at, uint32_t value)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        *at++ = (uint8_t)(value >> shift);
    return at;
}

uint8_t *put_u64(uint8_t *at, uint64_t value)
{
    return put_u32(put_u32(at, (uint32_t)(value >> 32)), (uint32_t)value);
}

static uint8_t *take(struct reader *reader, size_t length)
{
    if (length > reader->left) {
        reader->bad = true;
        return NULL;
    }
    uint8_t *start = reader->next;
    reader->next += length;
    reader->left -= length;
    return start;
}

uint32_t take_u32(struct reader *reader)
{
    const uint8_t *at = take(reader, 4);
    return at ? get_u32(at) : 0;
}

uint64_t take_u64(struct reader *reader)
{
    uint64_t high = take_u32(reader);
    return high << 32 | take_u32(reader);
}

char *take_string(struct reader *reader)
{
    static char empty[1];
    char *text = (char *)take(reader, strnlen((char *)reader->next, reader->left) + 1);
    return text ? text : empty;
}

char **take_strings(struct reader *reader)
{
    size_t count = take_u32(reader);
    char **list = count <= reader->left ? calloc(count + 1, sizeof *list) : NULL;
    if (!list) {
        reader->bad = true;
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        list[i] = take_string(reader);
    return list;
}
