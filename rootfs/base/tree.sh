# shellcheck shell=bash
# The base template's files, which the shipped recipes also begin with.
base_files=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=rootfs/debian.sh
. "$base_files/../debian.sh"

# make_tree PACKAGE...: writes `tree` and its list of `packages` to the current directory.
make_tree() {
  # shellcheck disable=SC2016 # the hook's own shell expands these
  extract tree --include='?essential' --include=python3,mawk,procps,netbase,tzdata,xz-utils \
    --include=ca-certificates,curl,git,sudo,python3-pip,python3-venv,python3-requests "${@/#/--include=}" \
    --extract-hook='ls "$1/var/cache/apt/archives" | sed -n "s/_[a-z0-9]*\.deb$//p" >packages'

  # What the packages' scripts would have done, as far as a read-only root needs it.
  cp tree/usr/share/base-passwd/passwd.master tree/etc/passwd
  cp tree/usr/share/base-passwd/group.master tree/etc/group
  install -m 644 "$base_files/profile.sh" tree/etc/profile
  cp tree/usr/share/libc-bin/nsswitch.conf tree/etc/nsswitch.conf
  echo 'user:x:1000:1000::/home/user:/bin/bash' >>tree/etc/passwd
  echo 'user:x:1000:' >>tree/etc/group
  mkdir -p tree/etc/profile.d
  echo portfire >tree/etc/hostname
  printf '127.0.0.1\tlocalhost portfire\n::1\tlocalhost ip6-localhost\n' >tree/etc/hosts
  echo 'nameserver 127.0.0.1' >tree/etc/resolv.conf
  ln -sfn /usr/share/zoneinfo/Etc/UTC tree/etc/localtime
  ln -sfn ../proc/self/mounts tree/etc/mtab
  ln -sfn python3 tree/usr/bin/python
  ln -sfn mawk tree/usr/bin/awk
  ln -sfn which.debianutils tree/usr/bin/which
  mkdir -p tree/{dev,proc,sys,run,tmp,var/tmp,home/user,usr/local/bin}
  tree/usr/sbin/ldconfig -r tree
  awk 1 tree/usr/share/ca-certificates/mozilla/*.crt >tree/etc/ssl/certs/ca-certificates.crt

  # The root is read-only, so pip installs into the home directory and can break no package.
  rm tree/usr/lib/python3.*/EXTERNALLY-MANAGED
  install -m 644 "$base_files/portfire.py" tree/usr/lib/python3/dist-packages
  install -m 755 "$base_files/portfire_tool.py" tree/usr/local/bin/portfire-tool

  # Nothing of the host stays, and no program can gain a privilege.
  rm -rf tree/etc/apt tree/var/{cache,lib}/apt tree/var/lib/dpkg tree/var/cache/ldconfig tree/dev/* \
    tree/usr/share/{man,info,locale,lintian}
  # Git's package brings all of Perl, for commands that send mail and serve web pages.
  rm -rf tree/usr/share/{perl,perl5,gitweb} tree/usr/lib/x86_64-linux-gnu/{perl,libperl.*} tree/usr/bin/perl5*-linux-gnu
  find tree/usr/share/doc -type f -not -name copyright -delete
  find tree -type f -perm /6000 -exec chmod ug-s {} +

  # But for this one, whose bit counts only in a sandbox that was made with `sudo`.
  chmod u+s tree/usr/bin/sudo
  rm -f tree/etc/sudoers
  printf '%s\n' 'Defaults !pam_session, !pam_setcred, !pam_acct_mgmt, !use_pty, !syslog, !fqdn, !env_reset' \
    'Defaults secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", always_set_home' \
    'root, user ALL=(ALL:ALL) NOPASSWD: ALL' '@includedir /etc/sudoers.d' >tree/etc/sudoers
  chmod 440 tree/etc/sudoers
  printf '%s\n' 'auth required pam_rootok.so' {account,session}' required pam_permit.so' |
    tee tree/etc/pam.d/{sudo,sudo-i,su,su-l,runuser,runuser-l} >/dev/null
  echo 'auth required pam_deny.so' >tree/etc/pam.d/other
}

# The guest's own Python, run by the guest's own loader.
guest_python() {
  local libraries=$PWD/tree/usr/lib/x86_64-linux-gnu
  env -i PYTHONHOME="$PWD/tree/usr" "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" \
    tree/usr/bin/python3 -S "$@"
}

compile_python() {
  guest_python -m compileall -q -f --invalidation-mode unchecked-hash \
    -s tree -p / -x '/sitecustomize\.py$' tree/usr/lib/python3.* tree/usr/lib/python3
  # This one is a link into /etc, and may be edited. Without its cache, each start tries to write one.
  local link
  for link in tree/usr/lib/python3.*/sitecustomize.py; do
    ln -sfn "../../..$(readlink "$link")" "$link"
    guest_python -m compileall -q -f --invalidation-mode checked-hash -s tree -p / "$link"
  done
}
