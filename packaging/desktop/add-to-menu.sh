#!/bin/sh
# Puts Warmchat in the desktop's menu, and `warmchat` in ~/.local/bin. The folder stays where it is.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
share=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$HOME/.local/bin" "$share/applications" "$share/metainfo" "$share/icons/hicolor/scalable/apps"
ln -sf "$here/warmchat" "$HOME/.local/bin/warmchat"
cp "$here/warmchat.svg" "$share/icons/hicolor/scalable/apps/"
cp "$here"/*.metainfo.xml "$share/metainfo/"
{
    grep -v '^Exec=' "$here/warmchat.desktop"
    printf 'Exec="%s"\n' "$HOME/.local/bin/warmchat"
} >"$share/applications/warmchat.desktop"
echo "Warmchat is in the menu."
