# shellcheck shell=sh
# /etc/profile. Every command from E2B's clients is a login, so unlike Debian's it starts no process.
# shellcheck disable=SC3028 # bash has it, and sh asks
if [ "${EUID:-$(id -u)}" = 0 ]; then
  PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
else
  PATH=$HOME/.local/bin:/usr/local/bin:/usr/bin:/bin
fi
export PATH

# shellcheck source=/dev/null
[ -z "${PS1-}" ] || [ -z "${BASH-}" ] || . /etc/bash.bashrc
for script in /etc/profile.d/*.sh; do
  # shellcheck source=/dev/null
  [ ! -r "$script" ] || . "$script"
done
unset script
