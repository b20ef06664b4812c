#!/usr/bin/env bash
# Writes the shipped template that its argument names to the current directory: root.tar, and its
# list of packages. The daemon runs this. A recipe's tree.sh sets `packages`, and may define `finish`.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
recipe=$(dirname "$0")/$1
# shellcheck source=rootfs/base/tree.sh
. "$recipe/../../base/tree.sh"
command -v mmdebstrap >/dev/null || { echo "this host needs mmdebstrap, or import the template from one that has it" && exit 1; }
umask 022

packages=()
finish() { :; }
# shellcheck source=/dev/null
. "$recipe/tree.sh"
make_tree "${packages[@]}"
finish
compile_python
tar --create --file root.tar --owner=0 --group=0 --numeric-owner --sort=name --directory tree .
chmod -R u+w tree
rm -rf tree
