# shellcheck shell=bash
# The web console. Its packages are fetched as its lock file pins them, and esbuild is one static
# program, so building it needs no Node.

# Prints the path, version and digest of each package that is neither for development nor optional.
locked_packages() {
  awk -F'"' '
    /^    "node_modules\// { path = $2; wanted = 1 }
    /^      "version"/ { version = $4 }
    /^      "integrity"/ { integrity = $4 }
    /^      "(dev|optional|devOptional)": true/ { wanted = path == "node_modules/@esbuild/linux-x64" }
    /^    }/ && path && wanted { print path, version, integrity }
  ' "${root:?}/src/main/console/package-lock.json"
}

npm_registry() {
  local registry=${NPM_CONFIG_REGISTRY:-${npm_config_registry:-}}
  [[ -n $registry ]] || registry=$(npm config get registry 2>/dev/null) || registry=https://registry.npmjs.org
  echo "${registry%/}"
}

fetch_console_packages() {
  local registry path version integrity name downloads=()
  registry=$(npm_registry)
  while read -r path version integrity; do
    name=${path##*node_modules/}
    downloads+=(--output "$path.tgz" "$registry/$name/-/${name##*/}-$version.tgz")
  done < <(locked_packages)
  curl --parallel --fail --location --silent --show-error --create-dirs --connect-timeout 20 --max-time 600 --retry 2 \
    "${downloads[@]}" || die "npm's registry cannot be reached. To use a mirror, set NPM_CONFIG_REGISTRY"
  while read -r path version integrity; do
    [[ $(sha512sum <"$path.tgz") == "$(base64 --decode <<<"${integrity#sha512-}" | od -An -v -tx1 | tr -d ' \n')  -" ]] ||
      die "$path is not what package-lock.json pins"
    mkdir -p "$path"
    tar --extract --gzip --no-same-owner --strip-components=1 --file "$path.tgz" --directory "$path"
    rm "$path.tgz"
  done < <(locked_packages)
}

# bundle_console PACKAGES
bundle_console() {
  local source=$root/src/main/console notice
  cp "$source"/static/* .
  NODE_PATH=$1/node_modules "$1/node_modules/@esbuild/linux-x64/bin/esbuild" "$source"/{main.tsx,frame.ts} --bundle --minify \
    --target=es2023 --outdir=. --legal-comments=none '--banner:js=/* Licences: see licenses.txt */' --log-level=warning
  (cd "$1/node_modules" && find . -iname 'licen[sc]e*' -not -path './esbuild/*' | LC_ALL=C sort | while read -r notice; do
    printf '%s\n\n%s\n\n' "${notice#./}" "$(<"$notice")"
  done) >licenses.txt
}

console_name() { echo "console-$(digest src/main/console setup/console.sh)"; }

build_console() {
  local packages
  packages=consolepackages-$(digest src/main/console/package-lock.json)
  [[ -d ${cache:?}/$(console_name) ]] || produce "$packages" "fetching the console's packages" fetch_console_packages
  produce "$(console_name)" "building the console" bundle_console "$cache/$packages"
}
