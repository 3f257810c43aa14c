# shellcheck shell=bash
# A private Docker engine for the tests. Source this file; both functions need root.

# start_docker DIR: keeps the engine's state in DIR (a short path: it holds sockets) and exports DOCKER_HOST.
start_docker() {
    local dir
    mkdir -p "$1" && dir=$(cd "$1" && pwd) || return 1
    if ! command -v dockerd >/dev/null || ! command -v busybox >/dev/null; then
        apt-get update -qq &&
            DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
                docker.io busybox-static >/dev/null || return 1
    fi
    export DOCKER_HOST="unix://$dir/docker.sock"
    # No bridge and no firewall rules, so that the machine's network stays as it is.
    setsid dockerd --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
        --data-root "$dir/data" --exec-root "$dir/exec" --pidfile "$dir/pid" -H "$DOCKER_HOST" \
        </dev/null >"$dir/dockerd.log" 2>&1 &
    for _ in $(seq 300); do
        docker version >/dev/null 2>&1 && return 0
        sleep 0.2
    done
    echo "dockerd did not answer within a minute; its log ends:" >&2
    tail -n 20 "$dir/dockerd.log" >&2
    stop_docker "$dir"
    return 1
}

# stop_docker DIR: does nothing when no engine runs there.
stop_docker() {
    local pid
    pid=$(cat "$1/pid" 2>/dev/null) || return 0
    [ "$(cat "/proc/$pid/comm" 2>/dev/null)" = dockerd ] || return 0
    kill "$pid"
    for _ in $(seq 300); do
        # dockerd removes the file as its last step.
        [ -e "$1/pid" ] || break
        sleep 0.1
    done
    [ ! -e "$1/pid" ] || kill -KILL "$pid" 2>/dev/null || true
    # It leaves this mount once a container has used the host's network.
    umount "$1/exec/netns/default" 2>/dev/null || true
}
