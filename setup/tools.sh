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

ensure_fuzzer() {
  need clang=clang
  compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.fuzzer*" >/dev/null || install_packages libclang-rt-dev
}

install_python_tools() { python3 -m pip install --quiet --target . "${python_tools[@]}"; }

lint() {
  need shellcheck=shellcheck python3=python3
  python3 -m pip --version &>/dev/null || install_packages python3-pip
  local tools source
  tools=linters-$({ python3 --version && echo "${python_tools[@]}"; } | short_hash)
  produce "$tools" "installing ruff and mypy" install_python_tools
  tools=$cache/$tools
  cd "${root:?}" || exit

  say shellcheck
  find portfire test package .ci/run setup rootfs kernel-config systemd src -type f \( -name '*.sh' -o -perm -u+x \) \
    -not -name '*.py' -print0 |
    xargs -0 shellcheck --external-sources
  say gcc
  for source in rootfs/agent/*.c src/*/c/*.c; do
    gcc "${c_flags[@]:?}" -Werror -fanalyzer -c -o /dev/null "$source"
  done
  say "ruff and mypy"
  "$tools/bin/ruff" check .
  "$tools/bin/ruff" format --check rootfs
  PYTHONPATH=$tools python3 -m mypy --strict --no-warn-unused-ignores rootfs/runners rootfs/base
  say "Spotless, Error Prone and NullAway"
  rm -rf target/lint
  maven -Plint -Doutput.directory="$root/target/lint" spotless:check test-compile
}
