#!/usr/bin/env bash
# Writes the tuned kernel to the current directory: vmlinux, its config, and an empty `modules`.
# `PORTFIRE_KERNEL=tuned ./portfire setup` runs this, and caches the result.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=rootfs/debian.sh
. "$here/../rootfs/debian.sh"

# shellcheck disable=SC2016 # the hook's own shell expands these
extract tree --include=base-files --extract-hook='
  export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
  cd "$1"
  apt-get download "$(apt-cache depends linux-source | sed -n "s/^ *Depends: //p")"'
mkdir source
dpkg-deb --fsys-tarfile tree/linux-source-*.deb | tar --extract --to-stdout --wildcards './usr/src/linux-source-*.tar.xz' |
  xz --decompress --threads=0 | tar --extract --no-same-owner --strip-components=1 --directory source
dpkg-deb --field tree/linux-source-*.deb Version >version

grep -h ^CONFIG_ "$here/common.config" "$here/x86_64.config" >wanted
build() {
  make -C source -j"$(nproc)" ARCH=x86_64 KBUILD_BUILD_USER=portfire KBUILD_BUILD_HOST=portfire \
    KBUILD_BUILD_TIMESTAMP=@0 KBUILD_BUILD_VERSION=1 "$@"
}
build KCONFIG_ALLCONFIG="$PWD/wanted" allnoconfig

# Kconfig drops an option in silence when its name has changed, or when it lacks what it needs.
if {
  grep -v '=n$' wanted | grep -vxFf source/.config
  sed -n 's/=n$/=y/p' wanted | grep -xFf source/.config
} | grep .; then
  echo "the kernel's configuration did not come out as asked for the options above" >&2
  exit 1
fi

build vmlinux
strip --strip-all -o vmlinux source/vmlinux
cp source/.config config
mkdir modules
sha256sum vmlinux >vmlinux.sha256
rm -rf tree source wanted
