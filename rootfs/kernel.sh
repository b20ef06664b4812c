#!/usr/bin/env bash
# Writes Debian's cloud kernel to the current directory: vmlinux, and the modules that the agent
# loads, named so that they sort in loading order.
set -euo pipefail
# shellcheck source=rootfs/debian.sh
. "$(dirname "$0")/debian.sh"

modules=(virtio_mmio virtio_blk libcrc32c erofs vsock vmw_vsock_virtio_transport_common
  vmw_vsock_virtio_transport overlay)
writable_modules=(dm-mod dm-crypt xts gf128mul cryptd crypto_simd aesni-intel)

# Only the kernel's own package is wanted, not the boot tools that it depends on.
# shellcheck disable=SC2016 # the hook's own shell expands these
extract tree --include=base-files --extract-hook='
  export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
  cd "$1"
  apt-get download "$(apt-cache depends linux-image-cloud-amd64 | sed -n "s/^ *Depends: //p")"'
dpkg-deb --extract tree/linux-image-*.deb package

# A bzImage's header says where its compressed ELF kernel lies; the last four bytes are a length.
image=(package/boot/vmlinuz-*)
field() { od --address-radix=n --skip-bytes="$1" --read-bytes="$2" --format="u$2" "${image[0]}"; }
offset=$((($(field 497 1) + 1) * 512 + $(field 584 4)))
dd if="${image[0]}" bs=1M iflag=skip_bytes,count_bytes skip="$offset" count=$(($(field 588 4) - 4)) status=none |
  zstd --decompress --quiet >vmlinux

# take_modules DIRECTORY NAME...
take_modules() {
  local directory=$1 number=10 name file
  mkdir "$directory"
  for name in "${@:2}"; do
    file=$(find package -name "$name.ko.xz")
    if [[ -n $file ]]; then
      xz --decompress --stdout "$file" >"$directory/$number-$name.ko"
      number=$((number + 1))
    elif ! grep -q "/$name.ko" package/usr/lib/modules/*/modules.builtin; then
      echo "the kernel's package has no module $name" >&2
      exit 1
    fi
  done
}
take_modules modules "${modules[@]}"
take_modules modules/writable "${writable_modules[@]}"

echo "${image[0]#*vmlinuz-}" >version
sha256sum vmlinux >vmlinux.sha256
rm -rf tree package
