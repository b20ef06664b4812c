# shellcheck shell=bash disable=SC2034 # build.sh reads it
packages=()

# The Bytecode Alliance's own build.
wasmtime_version=51.0.0
wasmtime_url=https://files.pythonhosted.org/packages/37/86/b15ec450e98047a9a468f6c883ebe3fba259ea6ddd2503f20aa450c3e957
wasmtime_sha256=cb4a48bae3de3c0ca99a67e05debbe4bfe48bea7f25ac71ee42fb3fd681ef93c

finish() {
  local modules=tree/usr/lib/python3/dist-packages
  curl --fail --silent --show-error --location --retry 3 --output wasmtime.whl \
    "$wasmtime_url/wasmtime-$wasmtime_version-py3-none-manylinux1_x86_64.whl"
  sha256sum --check --quiet <<<"$wasmtime_sha256  wasmtime.whl"
  guest_python -m zipfile --extract wasmtime.whl "$modules"
  install -m 644 "${recipe:?}/run.py" "$modules/portfire_wasm.py"
  echo "wasmtime_$wasmtime_version" >>packages
}
