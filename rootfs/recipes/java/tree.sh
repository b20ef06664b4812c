# shellcheck shell=bash disable=SC2034 # build.sh reads it
packages=(openjdk-25-jdk-headless)

finish() { ln -s ../lib/jvm/java-25-openjdk-amd64/bin/{java,javac,jar} tree/usr/bin; }
