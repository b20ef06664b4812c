# shellcheck shell=bash
# What a checkout builds, in the cache. A product's name holds a hash of its inputs, so only what
# changed is built again.

# shellcheck source=setup/console.sh
. "${root:?}/setup/console.sh"

c_flags=(-std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra)

maven() {
  JAVA_HOME=${jdk:?} MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED \
    --sun-misc-unsafe-memory-access=allow ${MAVEN_OPTS:-}" \
    mvn --batch-mode --no-transfer-progress -Dstyle.color=never --file "${root:?}/pom.xml" "$@"
}

build_jar() {
  maven -Doutput.directory="$PWD/target" -Dconsole.directory="${cache:?}/$(console_name)" -Dmaven.test.skip=true package
  mv target/portfire.jar .
  rm -rf target
}

build_helper() { gcc "${c_flags[@]}" -static -s -o portfire-helper "$root"/src/main/c/*.c; }

# The same inputs give the same bytes, so snapshots outlive a rebuild.
build_initramfs() {
  mkdir tree
  gcc "${c_flags[@]}" -static -s -o portfire-agent "$root"/rootfs/agent/*.c
  gcc "${c_flags[@]}" -shared -fPIC -nostdlib -s -o portfire-stat.so "$root/rootfs/preload/stat.c"
  cp portfire-agent tree/init
  cp -r "$1/modules" tree
  find tree -exec touch --date=@0 {} +
  (cd tree && find init modules | LC_ALL=C sort | cpio --quiet --create --format=newc --owner=0:0 --reproducible) >initramfs
  sha256sum initramfs >initramfs.sha256
  rm -rf tree
}

# An empty ext4 of the smallest size. Scratch disks and volumes begin as this, and the guest grows them.
build_blank() {
  PATH=$PATH:/usr/sbin:/sbin
  printf '[fs_types]\next4 = {\nfeatures = extent\n}\nsmall = {\nblocksize = 4096\n}\n' >mke2fs.conf # not the host's
  MKE2FS_CONFIG=mke2fs.conf mkfs.ext4 -q -b 4096 -I 256 -N 8192 -m 0 -J size=4 -E root_owner=1000:1000 \
    -O none,has_journal,ext_attr,dir_index,filetype,extent,64bit,flex_bg,meta_bg \
    -O sparse_super,large_file,huge_file,dir_nlink,extra_isize,metadata_csum blank.ext4 16M
  debugfs -w -R 'rmdir lost+found' blank.ext4
  gzip --no-name blank.ext4
  rm mke2fs.conf
}

# cache_classes JAVA OPTION...: for the jar in this directory. With them the client and the daemon
# start in half the time.
cache_classes() {
  local java=(env -i "PATH=$PATH" LC_ALL=C.UTF-8 "$@" "${java_flags[@]:?}" -cp "$PWD/portfire.jar")
  "${java[@]}" -XX:AOTCacheOutput=classes.aot dev.portfire.cli.Rehearsal
  "${java[@]}" -XX:AOTCacheOutput=daemon.aot -Dportfire.app="$PWD" dev.portfire.cli.DaemonRehearsal "$PWD/home" ||
    rm -f daemon.aot*
  remove_tree "$PWD/home"
}

# assemble PRODUCT...: one directory with all that runs, as hard links.
assemble() {
  local product
  for product; do find "${cache:?}/$product" -maxdepth 1 -type f -exec ln -t . {} +; done
  ln -s "$jdk/bin/java" java
  cache_classes ./java
  # A host that can't run a daemon just now must still get as far as `portfire doctor`.
  [[ -f daemon.aot ]] || ln classes.aot daemon.aot
}

need_host_packages() {
  [[ $(uname -sm) == "Linux x86_64" ]] || die "Portfire runs on Linux on x86-64, not on $(uname -sm)"
  need maven=mvn gcc=gcc libc6-dev=/usr/include/stdio.h mmdebstrap=mmdebstrap erofs-utils=mkfs.erofs \
    debian-archive-keyring=/usr/share/keyrings/debian-archive-keyring.gpg cpio=cpio zstd=zstd xz-utils=xz \
    qemu-system-x86=qemu-system-x86_64 e2fsprogs=/sbin/mkfs.ext4 curl=curl
}

# Sets $kernel, and how to make it.
choose_kernel() {
  local kind=${PORTFIRE_KERNEL:-stock}
  case ${kind,,} in
  stock)
    kernel=kernel-$(digest rootfs/debian.sh rootfs/kernel.sh)
    kernel_recipe=("fetching the guest's kernel" "$root/rootfs/kernel.sh")
    ;;
  tuned)
    kernel=tuned-kernel-$(digest rootfs/debian.sh kernel-config)
    kernel_recipe=("building the tuned kernel" "$root/kernel-config/build.sh")
    [[ -d $cache/$kernel ]] || need make=make flex=flex bison=bison bc=bc pahole=pahole libelf-dev=/usr/include/libelf.h
    ;;
  *) die "PORTFIRE_KERNEL must be stock or tuned, not $kind" ;;
  esac
}

# What comes from Debian can change under the same name, so those that use it hash its content.
initramfs_name() { echo "initramfs-$({ digest rootfs/agent rootfs/preload && echo "$kernel" && cat "$cache/$kernel/vmlinux.sha256"; } | short_hash)"; }

# Sets $app, the assembled directory, and $kernel.
build_products() {
  need_host_packages
  ensure_jdk
  local jar helper initramfs base blank jobs=() job failed=
  jar=jar-$(digest pom.xml src/main/{java,proto,resources,console} setup/console.sh rootfs/{runners,recipes,base,debian.sh})
  helper=helper-$(digest src/main/c)
  choose_kernel
  base=base-$(digest rootfs/debian.sh rootfs/base)
  blank=blank-$(declare -f build_blank | short_hash)

  {
    [[ -d $cache/$jar ]] || build_console
    produce "$jar" "building the daemon" build_jar
  } &
  jobs+=($!)
  {
    produce "$kernel" "${kernel_recipe[@]}"
    produce "$base" "building the base template" "$root/rootfs/base/build.sh"
    produce "$(initramfs_name)" "building the guest's agent" build_initramfs "$cache/$kernel"
    produce "$helper" "building the helper" build_helper
    produce "$blank" "making an empty disk" build_blank
  } &
  jobs+=($!)
  for job in "${jobs[@]}"; do wait "$job" || failed=yes; done
  [[ -z $failed ]] || exit 125

  initramfs=$(initramfs_name)
  app=app-$(cat "$jdk/release" "$cache/$base/root.erofs.sha256" \
    <(echo "$jdk" "$jar" "$helper" "$initramfs" "$blank" "${java_flags[@]}") | short_hash)
  produce "$app" "preparing a quick start" assemble "$jar" "$helper" "$kernel" "$base" "$initramfs" "$blank"
  app=$cache/$app
}

# Background jobs ignore the terminal's interrupt, so it is passed on by hand.
end_children_on_interrupt() { trap 'end_children $$; exit 130' INT TERM HUP; }
