# shellcheck shell=bash
# The .deb and the tarball. Both hold the same directory, which runs from anywhere.

java_modules=java.base,java.desktop,java.logging,java.management,java.naming,java.net.http,java.rmi,java.sql,java.xml
java_modules+=,jdk.httpserver,jdk.management,jdk.net,jdk.security.auth,jdk.unsupported,jdk.zipfs

build_runtime() {
  "${jdk:?}/bin/jlink" --add-modules "$java_modules" --no-header-files --no-man-pages --output runtime
}

# lay_out DIRECTORY RUNTIME [FIRECRACKER]
lay_out() {
  mkdir -p "$1"
  find "${app:?}" -maxdepth 1 -type f -not -name '*.aot' -exec cp -t "$1" {} +
  cp -r "$2" "${root:?}"/systemd/{apparmor,scripts/{portfire,start-helper,start-runtime,load-apparmor}} "$1"
  [[ -z ${3:-} ]] || cp -L "$3/firecracker" "$3/jailer" "$1"
  printf '%s\n' "${java_flags[@]:?}" >"$1/java-flags"
  # The cache of classes holds only if the jar keeps its time, and archives keep whole seconds.
  touch --date="@$EPOCHSECONDS" "$1/portfire.jar"
  # Cached machine code could need a processor like this one.
  (cd "$1" && cache_classes runtime/bin/java -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching)
  [[ -f $1/daemon.aot ]] || die "the packaged daemon does not start"
}

# add_docs DIRECTORY
add_docs() {
  install -D -m 644 -t "$1" "$root"/{README.md,docs/*}
  install -D -m 644 -t "$1/monitoring" "$root"/monitoring/{alerts.yml,dashboard.json}
  install -m 644 "$root/LICENSE" "$1/copyright"
}

# add_help LAUNCHER DIRECTORY: the man pages and the shell's completion, as under /usr/share.
add_help() {
  "$1" manual "$2/man/man1"
  gzip --no-name "$2"/man/man1/*
  mkdir -p "$2/bash-completion/completions"
  "$1" completion >"$2/bash-completion/completions/portfire"
}

# make_deb TREE VERSION
make_deb() {
  install -D -m 644 -t "$1/usr/lib/systemd/system" "$root"/systemd/units/*
  install -D -m 644 "$root/systemd/sysusers.conf" "$1/usr/lib/sysusers.d/portfire.conf"
  install -D -m 644 "$root/systemd/tmpfiles.conf" "$1/usr/lib/tmpfiles.d/portfire.conf"
  install -D -m 644 -t "$1/etc/portfire" "$root/systemd/portfire.conf"
  install -D -t "$1/DEBIAN" "$root"/systemd/scripts/{postinst,prerm,postrm}
  add_docs "$1/usr/share/doc/portfire"
  add_help "$1/usr/lib/portfire/portfire" "$1/usr/share"
  mkdir -p "$1/usr/bin"
  ln -s ../lib/portfire/portfire "$1/usr/bin/portfire"
  echo /etc/portfire/portfire.conf >"$1/DEBIAN/conffiles"
  cat >"$1/DEBIAN/control" <<TEXT
Package: portfire
Version: $2
Architecture: amd64
Maintainer: The Portfire project
Installed-Size: $(du -sk "$1" | cut -f1)
Depends: libc6, libgcc-s1, libstdc++6, zlib1g
Recommends: apparmor, mmdebstrap, debian-archive-keyring, curl
Suggests: qemu-system-x86, runsc, runc
Section: admin
Priority: optional
Description: runs untrusted code in a fresh Firecracker microVM per task
 A daemon with REST and gRPC APIs, for hosting code-execution services.
TEXT
  chmod -R u+w,a+rX,go-w "$1"
  dpkg-deb --root-owner-group -Zgzip -z4 --build "$1" .
}

# make_packages RUNTIME [FIRECRACKER]
make_packages() {
  local version
  version=$(sed -n '0,/<version>/s|.*<version>\(.*\)</version>|\1|p' "$root/pom.xml")
  lay_out "$PWD/tree/usr/lib/portfire" "$@"
  make_deb tree "$version"
  mv tree/usr/lib/portfire "portfire-$version"
  mv tree/usr/share/doc/portfire "portfire-$version/docs"
  mv tree/usr/share/{man,bash-completion} "portfire-$version"
  cp -r "$root/systemd" "portfire-$version"
  tar --create --owner=0 --group=0 --numeric-owner "portfire-$version" | gzip -4 >"portfire-$version-linux-x86_64.tar.gz"
  rm -rf tree "portfire-$version"
}

# Sets $distribution, the directory with both.
build_distribution() {
  need dpkg=dpkg-deb binutils=objcopy
  local runtime firecracker=${FIRECRACKER_DIR:-}
  if [[ -z $firecracker ]] && command -v firecracker >/dev/null; then firecracker=$(dirname "$(command -v firecracker)"); fi
  if [[ -z $firecracker ]]; then
    say "Firecracker is not at hand, so the packages will need it from the host"
  else
    [[ -x $firecracker/firecracker && -x $firecracker/jailer ]] || die "$firecracker lacks firecracker or jailer"
    firecracker=$(readlink -f "$firecracker")
  fi
  runtime=runtime-$(cat "$jdk/release" <(echo "$java_modules") | short_hash)
  produce "$runtime" "making a Java runtime" build_runtime
  distribution=packages-$({
    echo "$app" "$runtime" && digest systemd docs monitoring README.md setup/{distribution,products}.sh
    [[ -z $firecracker ]] || cat "$firecracker"/{firecracker,jailer}
  } | short_hash)
  produce "$distribution" "making the packages" make_packages "${cache:?}/$runtime/runtime" "$firecracker"
  distribution=$cache/$distribution
}
