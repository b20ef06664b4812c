# shellcheck shell=bash
# What only the tests and the linters need.

grpcurl_version=v1.9.3
python_tools=(ruff==0.17.8 mypy==2.5.0)

build_grpcurl() { GOBIN=$PWD CGO_ENABLED=0 go install "github.com/fullstorydev/grpcurl/cmd/grpcurl@$grpcurl_version"; }

# The README's examples use it, and it is the tests' gRPC client that is not Java.
ensure_grpcurl() {
  command -v grpcurl >/dev/null && return
  local name
  name=grpcurl-$(short_hash <<<"$grpcurl_version")
  [[ -d ${cache:?}/$name ]] || need golang-go=go
  produce "$name" "building grpcurl (it needs Go 1.21 or later)" build_grpcurl
  PATH=$PATH:$cache/$name
}

# From Debian's package, unpacked: installing it would also start a server.
unpack_promtool() {
  # shellcheck source=rootfs/debian.sh
  . "${root:?}/rootfs/debian.sh"
  # shellcheck disable=SC2016 # the hook's own shell expands it
  extract tree --include=base-files --extract-hook='cd "$1" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download promtool'
  dpkg-deb --fsys-tarfile tree/promtool_*.deb | tar --extract --strip-components=3 ./usr/bin/promtool
  rm -rf tree
}

ensure_promtool() {
  command -v promtool >/dev/null && return
  local name
  name=promtool-$(digest rootfs/debian.sh)
  produce "$name" "fetching promtool" unpack_promtool
  PATH=$PATH:$cache/$name
}

# unpack_programs PACKAGES PROGRAM...: for the same reason. Each runs on the libraries beside it.
unpack_programs() {
  # shellcheck source=rootfs/debian.sh
  . "${root:?}/rootfs/debian.sh"
  local program
  extract tree --include="$1"
  mv tree/usr .
  remove_tree tree
  for program in "${@:2}"; do
    mv "$program" "$program.real"
    # shellcheck disable=SC2016 # the written script expands these
    printf '#!/bin/sh\nlib=${0%%/%s}/usr/lib/x86_64-linux-gnu\nexec "$lib/ld-linux-x86-64.so.2" --library-path "$lib" --argv0 "$0" "$0.real" "$@"\n' \
      "$program" >"$program"
    chmod +x "$program"
  done
}

# Other people's readers and writers of images, and programs to put in those.
ensure_image_tools() {
  local name
  name=imagetools-$(digest rootfs/debian.sh)
  produce "$name" "fetching a registry, umoci and skopeo" \
    unpack_programs docker-registry,umoci,skopeo,busybox-static,musl usr/bin/{docker-registry,umoci,skopeo}
  export TEST_IMAGE_TOOLS=$cache/$name
}

ensure_servers() {
  need openssl=openssl python3=python3 git=git
  local name
  name=servers-$(digest rootfs/debian.sh)
  produce "$name" "fetching nginx and PostgreSQL" \
    unpack_programs nginx,postgresql-17 usr/sbin/nginx usr/lib/postgresql/17/bin/{initdb,postgres}
  export TEST_SERVERS=$cache/$name
}

need_pip() { python3 -m pip --version &>/dev/null || install_packages python3-pip; }

# from_pip VARIABLE NAME REQUIREMENT...: exports the directory that holds them.
from_pip() {
  need_pip
  local name
  name=$2-$({ python3 --version && echo "${@:3}"; } | short_hash)
  produce "$name" "installing ${*:3}" python3 -m pip install --quiet --target . "${@:3}"
  export "$1=$cache/$name"
}

# A server like AWS's own, for its Secrets Manager.
ensure_moto() { from_pip TEST_MOTO moto 'moto[server]==5.2.7'; }

ensure_ansible() { from_pip TEST_ANSIBLE ansible ansible-core==2.19.15; }

# What a fleet stands on, beside PostgreSQL.
ensure_fleet_servers() {
  ((EUID == 0)) || die "this needs root, for its network namespaces"
  need iproute2=ip curl=curl
  ensure_servers
  local name
  name=haproxy-$(digest rootfs/debian.sh)
  produce "$name" "fetching HAProxy" unpack_programs haproxy usr/sbin/haproxy
  PATH=$PATH:$cache/$name/usr/sbin
  command -v weed >/dev/null && return
  command -v micromamba >/dev/null || die "this needs SeaweedFS's weed on the PATH, or micromamba to install it with"
  produce seaweedfs-0 "installing SeaweedFS" micromamba create --yes --quiet --prefix ./seaweedfs --channel conda-forge seaweedfs
  PATH=$PATH:$cache/seaweedfs-0/seaweedfs/bin
}

# For a guest to fetch: Node and Java, with the libraries that the base template lacks.
pack_runtimes() {
  # shellcheck source=rootfs/debian.sh
  . "${root:?}/rootfs/debian.sh"
  extract node --include=nodejs
  # It looks for these at a fixed place, so that is made a relative one of the same length.
  sed -i 's#/usr/share/nodejs/#usr//share/nodejs/#g' node/usr/lib/x86_64-linux-gnu/libnode.so.*
  tar --create --file node.tar --directory node usr/bin/node usr/lib/x86_64-linux-gnu usr/share/nodejs
  "${jdk:?}/bin/jlink" --add-modules java.base --output java/runtime
  "$jdk/bin/javac" -d java "$root/src/test/sites/Fetch.java"
  tar --create --file java.tar --directory java .
  remove_tree node
  remove_tree java
}

ensure_peers() {
  local name
  name=runtimes-$(digest rootfs/debian.sh src/test/sites/Fetch.java)
  produce "$name" "fetching Node" pack_runtimes
  export TEST_RUNTIMES=$cache/$name
  command -v vault >/dev/null && return
  command -v micromamba >/dev/null || die "this suite needs vault on the PATH, or micromamba to install it with"
  produce vault-0 "installing Vault" micromamba create --yes --quiet --prefix ./vault --channel conda-forge vault
  PATH=$PATH:$cache/vault-0/vault/bin
}

# An image like Docker's `python`, and wheels for it to install.
make_python_image() {
  # shellcheck source=rootfs/debian.sh
  . "${root:?}/rootfs/debian.sh"
  local umoci=$TEST_IMAGE_TOOLS/usr/bin/umoci
  extract tree --include='?essential' --include=python3-pip,passwd,ca-certificates,libstdc++6
  awk 1 tree/usr/share/ca-certificates/mozilla/*.crt >tree/etc/ssl/certs/ca-certificates.crt
  cp tree/usr/share/base-passwd/passwd.master tree/etc/passwd
  cp tree/usr/share/base-passwd/group.master tree/etc/group
  rm tree/usr/lib/python3.*/EXTERNALLY-MANAGED
  tar --create --file layer.tar --owner=0 --group=0 --directory tree .
  "$umoci" init --layout oci
  "$umoci" new --image oci:3.13
  "$umoci" raw add-layer --image oci:3.13 layer.tar
  tar --create --file image.tar --directory oci .
  remove_tree tree
  rm -r oci layer.tar
  python3 -m pip download --quiet --dest wheels --only-binary=:all: --python-version=3.13 \
    --platform=manylinux_2_28_x86_64 --platform=manylinux2014_x86_64 requests pandas
}

ensure_python_image() {
  ensure_image_tools
  need_pip
  local name
  name=pythonimage-$({ digest rootfs/debian.sh && declare -f make_python_image; } | short_hash)
  produce "$name" "making an image of Python" make_python_image
  export TEST_PYTHON_IMAGE=$cache/$name
}

# What traces and receipts are checked against, and a seccomp profile from elsewhere.
ensure_witnesses() {
  ensure_image_tools
  need strace=/usr/bin/strace
  from_pip TEST_DSSE dsse 'securesystemslib[crypto]==1.3.1'
}

install_clients() {
  python3 -m pip install --quiet --target python --requirement "$root/src/test/clients/requirements.txt"
  cp "$root/src/test/clients/package.json" .
  npm install --silent --ignore-scripts --no-audit --no-fund
}

# Other people's clients of the daemon: E2B's SDKs, MCP's, and those that read its OpenAPI document.
ensure_clients() {
  need nodejs=node npm=npm
  need_pip
  local name
  name=clients-$({ python3 --version && digest src/test/clients/{requirements.txt,package.json}; } | short_hash)
  produce "$name" "installing E2B's SDKs and other clients" install_clients
  export TEST_CLIENTS=$cache/$name
}

ensure_wasi_compiler() {
  need clang=clang lld=wasm-ld wasi-libc=/usr/lib/wasm32-wasi/libc.a
  compgen -G "$(clang -print-resource-dir)/lib/wasi/libclang_rt.*" >/dev/null || install_packages libclang-rt-dev-wasm32
}

ensure_fuzzer() {
  need clang=clang
  compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.fuzzer*" >/dev/null || install_packages libclang-rt-dev
}

install_console_tools() {
  cp "$root"/src/main/console/package{,-lock}.json .
  npm ci --silent --ignore-scripts --no-audit --no-fund
}

# Enters a copy of the console and its tests, with the packages for its development above both.
enter_console() {
  need nodejs=node npm=npm
  local name work=$root/target/console-work
  name=consoletools-$(digest src/main/console/package-lock.json)
  produce "$name" "installing TypeScript, Biome and Playwright" install_console_tools
  rm -rf "$work"
  mkdir -p "$work"
  tar --create --exclude=node_modules --directory "$root/src/main/console" . | tar --extract --directory "$work"
  cp -r "$root/src/test/console" "$work/tests"
  ln -s "$cache/$name/node_modules" "$work"
  cd "$work" || exit
  PATH=$work/node_modules/.bin:$PATH
}

lint() {
  need shellcheck=shellcheck python3=python3
  from_pip TEST_LINTERS linters "${python_tools[@]}"
  local tools=${TEST_LINTERS:?} source
  cd "${root:?}" || exit

  say shellcheck
  find portfire test package .ci/run examples setup rootfs kernel-config systemd src -type f \( -name '*.sh' -o -perm -u+x \) \
    -not -name '*.py' -print0 |
    xargs -0 shellcheck --external-sources
  say gcc
  for source in rootfs/{agent,preload}/*.c src/*/c/*.c; do
    gcc "${c_flags[@]:?}" -Werror -fanalyzer -c -o /dev/null "$source"
  done
  say "ruff and mypy"
  "$tools/bin/ruff" check .
  "$tools/bin/ruff" format --check rootfs examples
  PYTHONPATH=$tools python3 -m mypy --strict --no-warn-unused-ignores --no-site-packages \
    rootfs/runners rootfs/base rootfs/recipes examples
  say "Biome and TypeScript"
  (enter_console && biome ci --error-on-warnings --colors=off . && tsc)
  say "Spotless, Error Prone and NullAway"
  rm -rf target/lint
  maven -Plint -Doutput.directory="$root/target/lint" spotless:check test-compile
}
