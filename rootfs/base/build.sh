#!/usr/bin/env bash
# Writes the `base` template to the current directory: root.erofs, and its list of packages.
set -euo pipefail
# shellcheck source=rootfs/base/tree.sh
. "$(dirname "$0")/tree.sh"

# shellcheck disable=SC2119 # it needs no more packages
make_tree
compile_python
mkfs.erofs --quiet --all-root -x -1 root.erofs tree
sha256sum root.erofs >root.erofs.sha256
rm -rf tree
