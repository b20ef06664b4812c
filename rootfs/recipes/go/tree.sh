# shellcheck shell=bash disable=SC2034 # build.sh reads it
packages=(golang-go)

# Go ships no compiled standard library, and a run has no time to make one. The cache's files stay
# root's, since Go would otherwise touch each that it uses, and so copy it to the scratch space.
finish() {
  local cache=$PWD/tree/home/user/.cache/go-build go
  go=$(echo "$PWD"/tree/usr/lib/go-1.*)
  env -i GOROOT="$go" GOCACHE="$cache" GOPATH="$PWD/gopath" GOTMPDIR="$PWD" GOFLAGS=-trimpath CGO_ENABLED=0 \
    "$go/bin/go" build std
  rm -f "$cache/trim.txt"
  find tree/home/user/.cache -type d -exec chmod 777 {} +
}
