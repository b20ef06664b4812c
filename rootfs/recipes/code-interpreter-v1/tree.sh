# shellcheck shell=bash disable=SC2034 # build.sh reads it
# shellcheck source=rootfs/recipes/data-science/tree.sh
. "${recipe:?}/../data-science/tree.sh"
packages+=(python3-ipython python3-matplotlib-inline python3-pil python3-openpyxl python3-bs4 nodejs esbuild)
