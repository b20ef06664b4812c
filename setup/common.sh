# shellcheck shell=bash
# What every set-up step shares: messages, and a cache of products named by their inputs.
# Expects $root, the checkout.

cache=${PORTFIRE_CACHE:-${XDG_CACHE_HOME:-${HOME:?neither HOME nor PORTFIRE_CACHE is set}/.cache}/portfire}
[[ $cache == /* ]] || cache=$PWD/$cache

# One core compiles little and collects simply; the heap grows only with the load.
# shellcheck disable=SC2034 # for the scripts that source this one
java_flags=(-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms32m -Xmn24m -XX:MaxRAMPercentage=20 -XX:-UsePerfData
  -XX:+ExitOnOutOfMemoryError -Xlog:disable -Xlog:all=warning:stderr --enable-native-access=ALL-UNNAMED
  --sun-misc-unsafe-memory-access=allow --add-opens=java.base/java.lang=ALL-UNNAMED)

say() { printf 'portfire: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 125
}

# digest PATH...: a short hash of the names and contents of the checkout's files under those paths.
digest() {
  (cd "${root:?}" && find "$@" \( -name __pycache__ -o -name node_modules \) -prune -o -type f -print0 | LC_ALL=C sort -z |
    xargs -0 sha256sum) | short_hash
}

short_hash() { sha256sum | cut -c1-16; }

# lock FD FILE WHAT: holds FILE on descriptor FD until the calling (sub)shell and its children end.
lock() {
  eval "exec $1>>\"\$2\""
  flock -n "$1" && return
  say "waiting for another set-up of $3"
  flock -w 3600 "$1" || die "another set-up of $3 has not finished in an hour; it holds $2"
}

# produce NAME WHAT COMMAND...: makes the directory $cache/NAME unless it is there.
#
# COMMAND runs in an empty directory that is renamed into place when it succeeds, so a product is
# whole or absent. An interrupted set-up therefore resumes at the product that it was making.
produce() (
  name=$1 what=$2
  shift 2
  product=$cache/$name
  if [[ ! -d $product ]]; then
    mkdir -p "$cache/work"
    lock 8 "$cache/work/${name%-*}.lock" "$what"
  fi
  if [[ -d $product ]]; then
    touch -c "$product" 2>/dev/null || true
    return
  fi
  partial=$cache/work/${name%-*} log=$cache/work/${name%-*}.log started=$SECONDS
  remove_tree "$partial"
  mkdir "$partial"
  say "$what ..."
  (cd "$partial" && umask 022 && "$@") </dev/null >"$log" 2>&1 &
  builder=$!
  while ! timeout 15 tail --pid="$builder" -s 0.05 -f /dev/null; do
    say "$what: $((SECONDS - started)) s so far"
  done
  if ! wait "$builder"; then
    tail -n 25 "$log" >&2
    die "$what failed; the whole log is $log"
  fi
  sync -f "$partial"
  mv -T "$partial" "$product"
  say "$what: done in $((SECONDS - started)) s"
  prune "${name%-*}"
)

# end_children PID: all its descendants, parents first so that none starts another.
end_children() {
  local child children
  children=$(cat /proc/"$1"/task/*/children 2>/dev/null) || true
  for child in $children; do
    kill -STOP "$child" 2>/dev/null || continue
    end_children "$child"
    kill -KILL "$child" 2>/dev/null || true
  done
}

remove_tree() {
  [[ -e $1 ]] || return 0
  chmod -R u+rwX "$1"
  rm -rf "$1"
}

# prune KIND: keeps the three products of a kind that were used last, and any that a process holds.
prune() {
  local old
  find "$cache" -maxdepth 1 -type d -regex ".*/$1-[0-9a-f]*" -printf '%T@ %p\n' | sort -rn |
    tail -n +4 | cut -d' ' -f2- | while IFS= read -r old; do
    flock -n "$old" rm -rf "$old" || true
  done
}

# download URL SHA256 FILE
download() {
  curl --fail --location --silent --show-error --connect-timeout 20 --max-time 1800 --retry 2 \
    --output "$3" "$1"
  local actual
  actual=$(sha256sum <"$3" | cut -d' ' -f1)
  [[ $actual == "$2" ]] || die "$1 has SHA-256 $actual, but $2 is pinned"
}
