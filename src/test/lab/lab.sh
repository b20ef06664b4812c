# shellcheck shell=bash
# A host on which real Firecracker runs under its jailer: this machine if it has hardware KVM, else
# an emulated one with systemd, cgroup v2 and nested KVM.
#
# start_lab sets what the tests need to know:
#   LAB_SHELL  a program that runs its argument as root on that host
#   LAB_APP    Portfire and Firecracker there
#   LAB_DEB    the package, here
#   LAB_PORT   where port 7411 there is reached from here; the next three follow it
#   LAB_OWN    set if the host is ours, and so may be rebooted

lab_ports=4

ask_lab() { "${app:?}/java" "${java_flags[@]:?}" -cp "$app/portfire.jar" "${root:?}/src/test/lab/Ask.java" "$1"; }

# stage DIRECTORY: the tarball unpacked, and both packages.
stage() {
  mkdir -m 755 "$1"
  cp "${distribution:?}"/*.deb "$1/portfire.deb"
  cp "$distribution"/*.tar.gz "$1/portfire.tar.gz"
  tar --extract --strip-components=1 --file "$1/portfire.tar.gz" --directory "$1"
  chmod -R a+rX "$1"
}

# boot_lab IMAGE QEMU. One vCPU: with two, the emulated kernel can die while patching itself. The
# processor lacks what is slow to emulate: a fifth level of page tables, bytewise copies, wide vectors.
boot_lab() {
  local image=$1 qemu=$2/usr forwards=hostfwd=tcp:127.0.0.1:$((LAB_PORT - 1))-:22 index
  for ((index = 0; index < lab_ports; index++)); do
    forwards+=,hostfwd=tcp:127.0.0.1:$((LAB_PORT + index))-:$((7411 + index))
  done
  TMPDIR=$lab "$qemu/bin/qemu-system-x86_64" -L "$qemu/share/qemu" -L "$qemu/share/seabios" \
    -nodefaults -no-user-config -display none -daemonize -pidfile "$lab/pid" \
    -machine q35 -accel tcg -cpu max,-la57,-erms,-fsrm,-avx,-avx2,-fma,-f16c,-vaes,-mpx,-pku,-3dnow,-3dnowext \
    -smp 1 -m 6G -serial "file:$lab/console.log" \
    -kernel "$image/vmlinuz" -initrd "$image/initrd.img" \
    -append "root=/dev/vda rw console=ttyS0 quiet mitigations=off" \
    -drive "if=virtio,format=raw,snapshot=on,file=$image/root.ext4" \
    -drive "if=virtio,format=raw,readonly=on,file=$lab/app.erofs" \
    -device virtio-rng-pci -nic "user,model=virtio-net-pci,restrict=on,ipv6=off,$forwards"
}

start_emulated_lab() {
  need openssh-client=ssh e2fsprogs=mkfs.ext4
  local image qemu attempt
  # The guests' Debian has a QEMU that is quicker at nested virtualisation than older hosts' own.
  qemu=labqemu-$(digest rootfs/debian.sh)
  produce "$qemu" "fetching QEMU" unpack_programs qemu-system-x86 usr/bin/qemu-system-x86_64
  image=lab-$(digest rootfs/debian.sh src/test/lab/image.sh)
  produce "$image" "building the lab host" as_root "building the lab host" \
    env PORTFIRE_DEBIAN_MIRROR="${PORTFIRE_DEBIAN_MIRROR:-}" "$root/src/test/lab/image.sh" "$EUID"
  image=${cache:?}/$image
  stage "$lab/app"
  mkfs.erofs --quiet --all-root "$lab/app.erofs" "$lab/app"

  say "starting the lab host ..."
  for attempt in 1 2 3; do
    LAB_PORT=$((20000 + RANDOM % 10000))
    boot_lab "$image" "$cache/$qemu" && break
    ((attempt < 3)) || die "QEMU did not start"
  done
  # shellcheck disable=SC2016 # the written script expands it
  printf '#!/bin/bash\nexec ssh -F none -i %q -p %s -o BatchMode=yes -o ConnectTimeout=20 -o LogLevel=ERROR %s %s root@127.0.0.1 "$1"\n' \
    "$image/key" $((LAB_PORT - 1)) "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null" \
    "-o ControlMaster=auto -o ControlPersist=yes -o ControlPath=$lab/ssh" >"$LAB_SHELL"
  # It takes what ssh's -R does.
  export LAB_TUNNEL=$lab/tunnel
  install -m 700 <(echo "exec ssh -F none -S ${lab@Q}/ssh -O forward -R \"\$1\" lab") "$LAB_TUNNEL"
  local deadline=$((SECONDS + 300))
  until "$LAB_SHELL" 'test -c /dev/kvm' </dev/null &>/dev/null; do
    ((SECONDS < deadline)) || die "the lab host did not come up. Its console said: $(tail -n 20 "$lab/console.log")"
    sleep 2
  done
  LAB_APP=/opt/portfire
  export LAB_OWN=yes
  "$LAB_SHELL" "mount -t erofs -o ro /dev/vdb /mnt && cp -a /mnt $LAB_APP && umount /mnt"
}

start_direct_lab() {
  LAB_APP=$lab/app LAB_PORT=7411
  chmod 711 "$lab"
  stage "$LAB_APP"
  # shellcheck disable=SC2016 # the written script expands it
  printf '#!/bin/sh\nexec %s bash -c "$1"\n' "$( ((EUID == 0)) || echo sudo)" >"$LAB_SHELL"
}

start_lab() {
  local firecracker
  firecracker=$(ask_lab firecracker) || die "the lab needs Firecracker and its jailer: set FIRECRACKER_DIR"
  FIRECRACKER_DIR=$firecracker build_distribution
  lab=$(mktemp -d /var/tmp/portfire-lab.XXXXXX)
  trap stop_lab EXIT
  LAB_SHELL=$lab/shell
  install -m 700 /dev/null "$LAB_SHELL"
  if ask_lab kvm; then start_direct_lab; else start_emulated_lab; fi
  export LAB_SHELL LAB_APP LAB_PORT LAB_DEB=$lab/app/portfire.deb
  "$LAB_SHELL" "$LAB_APP/load-apparmor"
  # shellcheck disable=SC2016 # the lab's shell expands these
  say "lab host: $("$LAB_SHELL" 'echo Linux $(uname -r), $(systemctl --version | head -n 1),' &&
    "$LAB_SHELL" "$LAB_APP/firecracker --version | head -n 1")"
}

stop_lab() {
  [[ ! -f $lab/pid ]] || kill "$(<"$lab/pid")" || true
  rm -rf "$lab"
}
