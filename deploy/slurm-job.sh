#!/bin/bash
#SBATCH --gpus-per-node=4 --ntasks-per-node=1
# sbatch slurm-job.sh python train.py
#
# Each node's report goes to the job's log, and the last line looks for a straggler among them.
set -u
# shellcheck disable=SC2016  # Each node expands its own name.
srun bash -c 'exec gpuwhy run --force -o "gpus-$SLURM_JOB_ID-$SLURMD_NODENAME.gpuwhy" -- "$@"' - "$@"
status=$?
gpuwhy explain "gpus-$SLURM_JOB_ID"-*.gpuwhy
exit "$status"
