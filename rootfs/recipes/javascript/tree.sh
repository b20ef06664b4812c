# shellcheck shell=bash disable=SC2034 # build.sh reads it
packages=(nodejs esbuild)
