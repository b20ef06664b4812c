# shellcheck shell=bash disable=SC2034 # build.sh reads it
packages=(gcc libc6-dev make)

finish() { ln -s gcc tree/usr/bin/cc; }
