#!/usr/bin/env bash
# Writes the lab host to the current directory: root.ext4, vmlinuz, initrd.img and its SSH key.
# It runs as root, since these packages' scripts must run. Its argument is the results' owner.
set -euo pipefail
# shellcheck source=rootfs/debian.sh
. "$(dirname "$0")/../../../rootfs/debian.sh"
trap 'rm -rf --one-file-system tree; chown -R "$1" .' EXIT

# In a mount namespace of its own, an interrupted build leaves nothing mounted.
bootstrap_as=(unshare --mount env)
bootstrap tree --mode=root --variant=apt \
  --include=systemd-sysv,udev,dbus,kmod,linux-image-cloud-amd64,openssh-server,procps,curl \
  --include=nginx,postgresql,python3,python3-apt,git,openssl,apparmor,runsc,runc

ssh-keygen -q -t ed25519 -N '' -C lab -f key
install -D -m 600 key.pub tree/root/.ssh/authorized_keys
printf 'UsePAM no\nUseDNS no\nMaxSessions 100\n' >tree/etc/ssh/sshd_config.d/lab.conf
chroot tree usermod --password '*' root
echo lab >tree/etc/hostname
printf '127.0.0.1 localhost lab\n' >tree/etc/hosts
: >tree/etc/resolv.conf
echo kvm_amd >tree/etc/modules-load.d/kvm.conf
printf '[Match]\nName=e*\n[Network]\nAddress=10.0.2.15/24\nLinkLocalAddressing=no\n' >tree/etc/systemd/network/lab.network
chroot tree systemctl enable systemd-networkd
chroot tree systemctl mask systemd-networkd-wait-online apt-daily.timer apt-daily-upgrade.timer fstrim.timer \
  nginx postgresql

cp tree/boot/vmlinuz-* vmlinuz
cp tree/boot/initrd.img-* initrd.img
mkfs.ext4 -q -d tree root.ext4 16G
