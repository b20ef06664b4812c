#include "btf.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/btf.h>

#include "util.h"

enum { MAX_BYTES = 32 << 20, MAX_TYPES = 1 << 20, KIND_ENUM64 = 19, KIND_DECLARATION_TAG = 17 };

static struct {
    char file[MAX_BYTES];
    const struct btf_type *types[MAX_TYPES];
} *all;
static const char *names;
static uint32_t count;
static bool missed;

static size_t extra_bytes(const struct btf_type *type)
{
    switch (BTF_INFO_KIND(type->info)) {
    case BTF_KIND_INT:
    case BTF_KIND_VAR:
    case KIND_DECLARATION_TAG:
        return 4;
    case BTF_KIND_ARRAY:
        return 12;
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
        return 8 * BTF_INFO_VLEN(type->info);
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_DATASEC:
    case KIND_ENUM64:
        return 12 * BTF_INFO_VLEN(type->info);
    default:
        return 0;
    }
}

int btf_open(void)
{
    AUTO_CLOSE int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    all = mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED)
        return -1;
    for (ssize_t size = 0, got; (got = read(fd, all->file + size, MAX_BYTES - (size_t)size)) > 0;)
        size += got;
    const struct btf_header *header = (void *)all->file;
    const char *next = all->file + header->hdr_len + header->type_off, *end = next + header->type_len;
    names = all->file + header->hdr_len + header->str_off;
    missed = false;
    for (count = 1; next < end && count < MAX_TYPES; count++) {
        all->types[count] = (const void *)next;
        next += sizeof(struct btf_type) + extra_bytes(all->types[count]);
    }
    return 0;
}

uint32_t btf_id(unsigned kind, const char *name)
{
    for (uint32_t id = 1; id < count; id++) {
        const struct btf_type *type = all->types[id];
        const char *own = names + type->name_off;
        if (BTF_INFO_KIND(type->info) == kind && *own == *name && strcmp(own, name) == 0)
            return id;
    }
    missed = true;
    return 0;
}

/* Also within members that have no name. */
static int offset_in(uint32_t id, const char *name)
{
    const struct btf_type *type = all->types[id];
    if (!type || (BTF_INFO_KIND(type->info) != BTF_KIND_STRUCT && BTF_INFO_KIND(type->info) != BTF_KIND_UNION))
        return -1;
    const struct btf_member *member = (const void *)(type + 1);
    for (unsigned left = BTF_INFO_VLEN(type->info); left > 0; left--, member++) {
        int inner = member->name_off == 0                         ? offset_in(member->type, name)
                    : strcmp(names + member->name_off, name) == 0 ? 0
                                                                  : -1;
        if (inner >= 0)
            return (int)BTF_MEMBER_BIT_OFFSET(member->offset) / 8 + inner;
    }
    return -1;
}

int btf_offset(const char *structure, const char *member)
{
    int offset = offset_in(btf_id(BTF_KIND_STRUCT, structure), member);
    missed |= offset < 0;
    return offset;
}

int btf_close(void)
{
    munmap(all, sizeof *all);
    if (missed)
        errno = EOPNOTSUPP;
    return missed ? -1 : 0;
}
