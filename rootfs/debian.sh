# shellcheck shell=bash
# Where everything in a guest comes from, whatever the host runs.

debian_suite=trixie
debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# Adds the suite's updates and security fixes, from the mirror that mmdebstrap was given or chose.
# shellcheck disable=SC2016 # the hook's own shell expands these
add_updates='
  mirror=$(APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get indextargets --no-release-info --format "\$(REPO_URI)" | head -n 1)
  rm -f "$1"/etc/apt/sources.list.d/*
  printf "deb %s %s main\n" "$mirror" "$DEBIAN_SUITE" "$mirror" "$DEBIAN_SUITE-updates" \
    "${mirror%/}-security" "$DEBIAN_SUITE-security" >"$1/etc/apt/sources.list"'

# bootstrap TARGET OPTION...: mmdebstrap, trusting Debian's archive keys and no others.
bootstrap() {
  local target=$1
  shift
  DEBIAN_SUITE=$debian_suite "${bootstrap_as[@]}" mmdebstrap --architectures=amd64 --keyring="$debian_keyring" \
    --aptopt='Acquire::Retries "3"' --aptopt='Acquire::Languages "none"' \
    --setup-hook="$add_updates" "$@" \
    "$debian_suite" "$target" ${PORTFIRE_DEBIAN_MIRROR:+"$PORTFIRE_DEBIAN_MIRROR"}
}
bootstrap_as=(env)

# extract DIRECTORY OPTION...: unpacks packages and runs none of their scripts. That needs neither
# root nor user namespaces, and gives every user the same tree.
extract() {
  local directory=$1
  shift
  bootstrap "$directory" --mode=chrootless --variant=extract --skip=check/chrootless \
    --aptopt='APT::Sandbox::User "root"' "$@"
}
