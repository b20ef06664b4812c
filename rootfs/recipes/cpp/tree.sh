# shellcheck shell=bash disable=SC2034 # build.sh reads it
packages=(g++ make)

finish() {
  ln -s gcc tree/usr/bin/cc
  ln -s g++ tree/usr/bin/c++
}
