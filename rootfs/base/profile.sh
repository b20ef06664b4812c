# shellcheck shell=sh
# /etc/profile. Every command from E2B's clients is a login, so unlike Debian's it starts no process.
case $HOME::$PATH: in
/root::* | *:"$HOME"/.local/bin:*) ;;
*) PATH=$HOME/.local/bin:$PATH ;;
esac
export PATH

# shellcheck source=/dev/null
[ -z "${PS1-}" ] || [ -z "${BASH-}" ] || . /etc/bash.bashrc
for script in /etc/profile.d/*.sh; do
  # shellcheck source=/dev/null
  [ ! -r "$script" ] || . "$script"
done
unset script
