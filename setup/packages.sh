# shellcheck shell=bash
# Finds what the host lacks, and installs it where apt can.

# mmdebstrap calls tools that Debian keeps out of an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

has_apt() { command -v apt-get >/dev/null && command -v dpkg >/dev/null; }

# as_root WHY COMMAND...
as_root() {
  local why=$1
  shift
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo -- "$@"
  else
    die "$why needs root, and there is no sudo here. As root, run: $*"
  fi
}

# need PACKAGE=PROOF...: a proof is a command or, with a slash, a file that the package brings.
need() {
  local entry proof missing=() proofs=()
  for entry; do
    proof=${entry#*=}
    if [[ $proof == /* ]]; then [[ -e $proof ]]; else command -v "$proof" >/dev/null; fi && continue
    missing+=("${entry%%=*}")
    proofs+=("$proof")
  done
  ((${#missing[@]})) || return 0
  has_apt || die "missing: ${proofs[*]}. Install them and run this again." \
    "On Debian they are the packages: ${missing[*]}"
  install_packages "${missing[@]}"
}

install_packages() (
  mkdir -p "${cache:?}/work"
  lock 8 "$cache/work/apt.lock" packages
  if ((EUID == 0)); then
    say "installing packages: $*"
  else
    say "installing packages, with sudo: $*"
    command -v sudo >/dev/null || die "there is no sudo here. As root, run: apt-get install $*"
  fi
  log=$cache/work/apt.log
  apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=600)
  # One unreachable third-party source fails the update, yet the install may well work.
  as_root "installing" "${apt[@]}" update </dev/null >"$log" 2>&1 || true
  # An interrupted install leaves dpkg refusing all work until it is finished.
  if [[ -n $(ls -A /var/lib/dpkg/updates 2>/dev/null) ]]; then
    as_root "installing" env DEBIAN_FRONTEND=noninteractive dpkg --configure -a </dev/null >>"$log" 2>&1 || true
  fi
  if ! as_root "installing" "${apt[@]}" install --no-install-recommends "$@" </dev/null >>"$log" 2>&1; then
    tail -n 15 "$log" >&2
    die "could not install them. As root, run: apt-get install $*"
  fi
)

apt_offers() {
  has_apt && [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) == *"Candidate: "[0-9]* ]]
}
