#!/usr/bin/env bash
# install.sh DIR AGENT...    installs each agent in DIR/AGENT, unless it is there already
set -euo pipefail
rig=$(dirname "$0")/rig
directory=${1:?usage: install.sh DIR AGENT...}
shift

mkdir -p "$directory"
for agent; do
    # The marker outlives an install that failed or was interrupted, so the next run takes it up again.
    unfinished=$directory/$agent.unfinished
    [[ -d $directory/$agent && ! -e $unfinished ]] && continue
    echo "Installing $agent in $directory/$agent"
    touch "$unfinished"
    bash "$rig/$agent.sh" install "$directory/$agent"
    rm "$unfinished"
done
