#!/bin/bash
# Runs `predimem eval` or `predimem generate` as a Slurm array. From an environment in which PrediMem is installed:
#   job=$(sbatch --parsable --array=1-16 scripts/shards.sbatch runs/parts eval --suite arena --trials 100)
#   sbatch --dependency=afterany:"${job%%;*}" --wrap 'predimem merge runs/parts --out runs/arena'
# The array may count from 0 or from 1, without gaps. One that is requeued, or submitted again whole, resumes.
#SBATCH --job-name=predimem-shards
#SBATCH --array=1-8
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if (($# < 2)); then
  echo "usage: sbatch --array=1-N $0 FOLDER eval|generate [OPTIONS]" >&2
  exit 2
fi
folder=$1
shift
exec predimem "$@" \
  --shard "${SLURM_ARRAY_TASK_ID:?submit this with sbatch}/$SLURM_ARRAY_TASK_COUNT" \
  --workers "${SLURM_CPUS_PER_TASK:-1}" \
  --out "$folder/$SLURM_ARRAY_TASK_ID"
