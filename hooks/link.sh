#!/bin/sh
# Points the path that hooks.json starts at the unslop-guard binary, so that no wrapper runs on a
# tool call. Without a binary the path becomes a copy of this script, which stands in for it.
#
#   link.sh link    only renews the path
#   link.sh hook    renews it, then handles the event on standard input

entry="$CLAUDE_PLUGIN_DATA/unslop-guard"

find_binary() {
    for binary in "$(command -v unslop-guard)" "$HOME/.cargo/bin/unslop-guard" "$HOME/.local/bin/unslop-guard"; do
        case $binary in
        "$entry") ;;
        /*) [ -f "$binary" ] && [ -x "$binary" ] && return 0 ;;
        esac
    done
    return 1
}

is_in_project() {
    for folder in "$(pwd -P)" "${CLAUDE_PROJECT_DIR:-}"; do
        while [ -n "$folder" ]; do
            [ -d "$folder/.unslop" ] && return 0
            case $folder in */*) folder=${folder%/*} ;; *) folder= ;; esac
        done
    done
    return 1
}

# Another conversation may start the path at any moment, so it is replaced by a rename.
if find_binary; then
    # pyenv and its like put a script on PATH, which would be started on every tool call.
    if [ "$(head -c 2 "$binary")" = '#!' ] && native=$("$binary" locate </dev/null) && [ -x "$native" ]; then
        binary=$native
    fi
    if [ "$(readlink "$entry")" != "$binary" ]; then
        mkdir -p "$CLAUDE_PLUGIN_DATA" && ln -sf "$binary" "$entry.$$" && mv -f "$entry.$$" "$entry"
    fi
    [ "$1" = hook ] && exec "$binary" hook
    exit 0
fi
if [ "$0" != "$entry" ]; then
    mkdir -p "$CLAUDE_PLUGIN_DATA" && cp "$0" "$entry.$$" && chmod 755 "$entry.$$" && mv -f "$entry.$$" "$entry"
fi

event=$(cat)
[ "$1" = hook ] && is_in_project || exit 0
message="unslop: this project is guarded by unslop-guard, which is not installed, so every tool call is blocked. \
In a terminal, install it (cargo install --path . in a checkout of unslop) and make sure that it is on PATH. \
It takes effect at once. To work without it, disable the unslop plugin with /plugin."
case $event in
*'"PreToolUse"'*)
    echo "$message" >&2
    exit 2
    ;;
*'"SessionStart"'*) echo "{\"systemMessage\": \"$message\"}" ;;
esac
