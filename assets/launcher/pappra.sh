#!/bin/sh
# Runs the newest Pappra runtime installed beside this file. Written by `pappra runtime install`.
# The usual path starts no process but Node.

self=$0
while [ -L "$self" ]; do
  target=$(command -p readlink "$self")
  case $target in /*) self=$target ;; *) self=${self%/*}/$target ;; esac
done

# Under its second name this is the hosts' hook, which never fails and never complains.
case $self in
  *pappra-hook) entry=dist/hosts/hook.cjs hook=1 ;;
  *) entry=dist/cli/main.js hook= ;;
esac

fail() {
  if [ -n "$hook" ]; then
    [ -n "$PAPPRA_LOG" ] && { printf 'nothing to say: %s\n' "$1" >"$data/launcher.log"; } 2>/dev/null
    exit 0
  fi
  printf 'error: %s\n\nhint: %s\n' "$1" "$2" >&2
  exit 3
}

# Some hosts strip the environment, so the data directory comes from this file's place.
case $self in [/\\]* | ?:*) ;; *) self=$PWD/$self ;; esac
data=${self%[/\\]bin[/\\]*}
[ -d "$data/runtimes" ] || data=$(cd -P "${self%[/\\]*}/.." && pwd)
PAPPRA_DATA_HOME=$data
export PAPPRA_DATA_HOME

version=
[ -r "$data/current" ] && read -r version <"$data/current"
main=$data/runtimes/$version/node_modules/@phyzess/pappra/$entry
if [ ! -f "$main" ]; then
  for main in "$data"/runtimes/*/node_modules/@phyzess/pappra/"$entry"; do :; done
  [ -f "$main" ] ||
    fail "no Pappra runtime is installed in $data" 'run `npx @phyzess/pappra runtime install --apply`'
fi

usable() {
  case $1 in /*) ;; *) return 1 ;; esac
  [ -x "$1" ] || return 1
  case $("$1" -v 2>/dev/null </dev/null) in v[2-9][0-9].* | v[1-9][0-9][0-9].*) node=$1 ;; *) return 1 ;; esac
}

find_node() {
  rest=$PATH:
  while [ -n "$rest" ]; do
    usable "${rest%%:*}/node" && return
    rest=${rest#*:}
  done
  share=${XDG_DATA_HOME:-$HOME/.local/share}
  for candidate in \
    "${node%/*/bin/node}"/*/bin/node \
    "${NVM_DIR:-$HOME/.nvm}"/versions/node/*/bin/node \
    "${FNM_DIR:-$share/fnm}"/node-versions/*/installation/bin/node \
    "$HOME/Library/Application Support/fnm"/node-versions/*/installation/bin/node \
    "${VOLTA_HOME:-$HOME/.volta}"/tools/image/node/*/bin/node \
    "$share"/mise/installs/node/*/bin/node \
    "${ASDF_DATA_DIR:-$HOME/.asdf}"/installs/nodejs/*/bin/node \
    "$HOME"/.nodenv/versions/*/bin/node \
    /opt/homebrew/bin/node /home/linuxbrew/.linuxbrew/bin/node /usr/local/bin/node /usr/bin/node \
    "/c/Program Files/nodejs/node.exe"; do
    usable "$candidate" && return
  done
  return 1
}

# The Node that installed the runtime is known to run it.
node=
[ -r "$data/node-path" ] && IFS= read -r node <"$data/node-path"
[ -x "$node" ] || find_node ||
  fail 'cannot find Node 20 or later' 'install Node, or put it on PATH'

[ -z "$hook" ] && exec "$node" "$main" "$@"

# Holds only the last hook's complaint, such as an addon that does not load.
log=/dev/null
[ -n "$PAPPRA_LOG" ] && [ -w "$data" ] && log=$data/launcher.log

# A host that exits terminates its hooks, even the one that tells why it exits. The hook ignores that
# signal from before it reads its input, so a Node that was terminated can be started again.
trap : TERM
{
  "$node" "$main" "$@"
  [ $? -eq 143 ] && "$node" "$main" "$@"
} 2>"$log"
exit 0
