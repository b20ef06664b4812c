"""Prints which of the words are anywhere in a process's memory. Arguments: its id, and the words."""

import sys
from pathlib import Path

STEP = 16 << 20

process, *words = sys.argv[1:]
found = set()
with open(f"/proc/{process}/mem", "rb", buffering=0) as memory:
    for line in Path(f"/proc/{process}/maps").read_text().splitlines():
        span, rights, *_, name = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if not rights.startswith("r") or name.startswith(("[v", "anon_inode:")):
            continue
        for at in range(start, end, STEP):
            memory.seek(at)
            data = memory.read(min(STEP + 4096, end - at))
            found.update(word for word in words if word.encode() in data)
print(*sorted(found))
