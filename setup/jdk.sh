# shellcheck shell=bash
# Finds a JDK 25, or installs one: the distribution's where it has one, else Temurin in the cache.

temurin_url=https://github.com/adoptium/temurin25-binaries/releases/download/jdk-25.0.5%2B8/OpenJDK25U-jdk_x64_linux_hotspot_25.0.5_8.tar.gz
temurin_sha256=68982529869257d0ee6b824ec5aa270ff8b118bb438670da0b97ebdab178d7fb

is_jdk_25() { [[ -x $1/bin/javac ]] && grep -qs '^JAVA_VERSION="25[."]' "$1/release"; }

# Sets $jdk, or fails.
find_jdk() {
  local on_path
  on_path=$(readlink -f "$(command -v javac)" 2>/dev/null) || true
  for jdk in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/* /usr/lib64/jvm/* /opt/java/* \
    /opt/*jdk* "${HOME:-}"/.sdkman/candidates/java/* "${HOME:-}"/.jdks/* "${cache:?}"/jdk-*; do
    [[ -n $jdk ]] && is_jdk_25 "$jdk" && return
  done
  return 1
}

# unpack_jdk URL SHA256
unpack_jdk() {
  download "$1" "$2" jdk.tar.gz
  tar --extract --gzip --no-same-owner --strip-components=1 --file jdk.tar.gz
  rm jdk.tar.gz
}

ensure_jdk() {
  find_jdk && return
  if apt_offers openjdk-25-jdk-headless; then
    install_packages openjdk-25-jdk-headless
  else
    need curl=curl ca-certificates=/etc/ssl/certs
    produce "jdk-${temurin_sha256:0:16}" "downloading JDK 25 (Temurin)" \
      unpack_jdk "$temurin_url" "$temurin_sha256"
  fi
  find_jdk || die "found no JDK 25. Install one, and set JAVA_HOME to it"
}
