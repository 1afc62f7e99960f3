#!/usr/bin/env bash
# Runs one Teamwire command on a Ray cluster that lasts as long as the job. Submit it from the
# repository's root, on a file system that the nodes share, with Teamwire's environment active:
#
#   sbatch --nodes 4 deploy/slurm.sbatch sweep examples/token-reach.toml --out reach
#
# RAY_OPTIONS go to `ray start` on every node.
#SBATCH --job-name=teamwire
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00
set -euo pipefail

: "${1:?Give a Teamwire command, such as: team --members 500}"

deploy=${TEAMWIRE_DEPLOY:-$SLURM_SUBMIT_DIR/deploy}
read -ra options <<<"${RAY_OPTIONS-}"
set -a
# shellcheck source=SCRIPTDIR/ray.env
source "$deploy/ray.env"
set +a
# In the environment, since other users of a node can read a command line.
RAY_AUTH_TOKEN=$(python3 -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN PYTHONUNBUFFERED=1

log=$(mktemp)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -f "$log"' EXIT

await_nodes() {
    while (($(grep -c 'Ray runtime started' "$log") < $1)); do
        for process in "${started[@]}"; do
            if ! kill -0 "$process" 2>/dev/null || ((SECONDS > 300)); then
                cat "$log" >&2
                echo "Ray did not start on every node." >&2
                exit 1
            fi
        done
        sleep 0.2
    done
}

# Slurm runs this script on the job's first node, which becomes the head.
mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=$("$deploy/node-address" "${hosts[-1]}")
NODE_IP=$head "$deploy/start-node" head --include-dashboard=false "${options[@]}" >>"$log" 2>&1 &
started+=($!)
await_nodes 1

if ((workers = ${#hosts[@]} - 1)); then
    srun --nodes "$workers" --ntasks "$workers" --exclude "${hosts[0]}" --export ALL \
        --cpu-bind none --no-kill --wait 0 \
        "$deploy/start-node" "$head:6379" "${options[@]}" >>"$log" 2>&1 &
    started+=($!)
    await_nodes "${#hosts[@]}"
fi

teamwire "$@" --address "$head:6379"
