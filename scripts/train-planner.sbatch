#!/bin/bash
# Trains a planner on a Slurm cluster. From an environment in which PrediMem is installed:
#   sbatch scripts/train-planner.sbatch data/robot --recipe paper --out runs/paper
# The data, --out and the Hugging Face cache must be on a file system that every node sees.
# A job that is requeued, or submitted again, resumes.
#SBATCH --job-name=predimem-planner
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=256G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Slurm starts this script once. It starts itself on each node, where Accelerate starts a process for each GPU.
if [[ -z "${PREDIMEM_FIRST_NODE:-}" ]]; then
  PREDIMEM_FIRST_NODE=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
  export PREDIMEM_FIRST_NODE
  # The script goes as text, since Slurm's copy of it is on the first node only.
  # From Slurm 22.05 to 23.02, srun does not inherit the job's cores.
  exec srun --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c "$(cat "$0")" "$0" "$@"
fi

# Gloo offers the address that a node's own name resolves to, which on Debian and Ubuntu is loopback. The first node
# cannot tell by its own name which network the others use, so each node looks at its route to another.
if [[ -z "${GLOO_SOCKET_IFNAME:-}" ]] && ((SLURM_JOB_NUM_NODES > 1)); then
  other=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n "$((SLURM_NODEID ? 1 : 2))p")
  if route=$(ip -o route get "$(getent ahosts "$other" | awk 'NR == 1 {print $1}')") && [[ $route =~ \ dev\ ([^ ]+) ]]; then
    export GLOO_SOCKET_IFNAME=${BASH_REMATCH[1]}
  else
    echo "warning: no route to $other was found; if the processes cannot join, set GLOO_SOCKET_IFNAME" >&2
  fi
fi

exec accelerate launch --multi_gpu \
  --num_machines "$SLURM_JOB_NUM_NODES" \
  --num_processes $((SLURM_JOB_NUM_NODES * SLURM_GPUS_ON_NODE)) \
  --machine_rank "$SLURM_NODEID" \
  --main_process_ip "$PREDIMEM_FIRST_NODE" \
  --main_process_port $((20000 + SLURM_JOB_ID % 10000)) \
  --mixed_precision no --dynamo_backend no \
  -m predimem_cli train planner "$@"
