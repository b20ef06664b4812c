# shellcheck shell=bash
# A bash context. Each cell is sourced at the top level, so all that it declares stays.
exec {portfire_in}<&0 {portfire_out}>&1 {portfire_err}>&2 </dev/null
portfire_count=0 portfire_mark=
declare -A portfire_before

portfire_read() { IFS= read -r -d '' -u "$portfire_in" "$1"; }

portfire_on_both() {
  printf '%s%s\n' "$portfire_mark" "$1" >&"$portfire_out"
  printf '%s%s\n' "$portfire_mark" "$1" >&"$portfire_err"
}

# A variable of the request's lasts for its cell. What it hid is kept behind an equals sign.
portfire_take_variables() {
  local left pair name
  portfire_before=()
  for ((left = $1; left > 0; left--)); do
    portfire_read pair
    name=${pair%%=*}
    [[ $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] || continue
    portfire_before[$name]=${!name+=${!name}}
    declare -gx "$pair"
  done
}

portfire_restore_variables() {
  local portfire_name
  for portfire_name in "${!portfire_before[@]}"; do
    unset "$portfire_name"
    [[ -z ${portfire_before[$portfire_name]} ]] || declare -gx "$portfire_name${portfire_before[$portfire_name]}"
  done
}

portfire_fail() {
  printf '%sX{"name": "%s", "value": "%s", "traceback": ""}\n' "$portfire_mark" "$1" "$2" >&"$portfire_out"
}

trap : INT
while portfire_read portfire_mark && portfire_read portfire_variables; do
  portfire_take_variables "${portfire_variables:?}"
  portfire_read portfire_code
  portfire_stopped='' portfire_failed='' portfire_last=''
  # An interrupt makes every level return, down to this one.
  set -o functrace
  trap 'portfire_stopped=yes; trap "((\${#BASH_SOURCE[@]} == 1)) || return 130" DEBUG' INT
  # So does a failure under `set -e`, which would otherwise end the shell.
  set -o errtrace
  trap 'portfire_last=$?; [[ $- != *e* || $BASHPID != "$$" ]] ||
    { set +e; portfire_failed=$portfire_last; trap "((\${#BASH_SOURCE[@]} == 1)) || return 1" DEBUG; }' ERR
  portfire_on_both "B$((++portfire_count))"
  # shellcheck source=/dev/null disable=SC2043 # a `continue` in the cell ends this loop
  for _ in once; do . /dev/fd/9 9<<<"${portfire_code-}" {portfire_in}<&-; done
  portfire_status=${portfire_failed:-$?}
  { set +o errexit +o xtrace +o verbose; } 2>/dev/null
  trap : INT
  trap - DEBUG
  if [[ -n $portfire_stopped ]]; then
    portfire_fail Interrupted "the cell was interrupted"
  elif ((portfire_status != 0)); then
    portfire_fail ExitStatus "$portfire_status"
  fi
  portfire_restore_variables
  portfire_on_both E
done
