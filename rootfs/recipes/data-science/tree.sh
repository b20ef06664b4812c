# shellcheck shell=bash disable=SC2034 # build.sh reads it
packages=(python3-numpy python3-pandas python3-matplotlib libblas3 liblapack3 python3-munkres)

finish() {
  ln -s blas/libblas.so.3 lapack/liblapack.so.3 tree/usr/lib/x86_64-linux-gnu
  find tree/usr/lib/python3/dist-packages -type d -name tests -prune -exec rm -rf {} +
}
