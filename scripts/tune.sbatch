#!/usr/bin/env bash
# Tunes under Slurm, and requeues itself until the job is done. Its arguments go to `tune`; see docs/cluster.md.
#
#   sbatch --nodes=4 --gpus-per-node=8 --time=4:00:00 scripts/tune.sbatch job.json --db results.db
#
# TUNE names the program (default: tune), and TILEWRIGHT_MOST_RESTARTS bounds the requeues (default: 20).
#SBATCH --job-name=tune
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@90
set -u

restarts=${SLURM_RESTART_COUNT:-0}
out_of_time=0
# With no other option, scancel signals the running step and not this script.
trap 'out_of_time=1; scancel --signal=TERM "$SLURM_JOB_ID"' USR1

# A task is confined to no core, as tune sizes its pool of compilers by the cores that it may use.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpu-bind=none --kill-on-bad-exit=0 --wait=0 "${TUNE:-tune}" "$@" &
step=$!
wait "$step"
status=$?
if ((out_of_time)); then # The trap has cut that wait short.
  wait "$step"
  status=$?
fi

# 75 is a lost rank, and over 128 a signal. Bad input and a job with no winner would end the same way again.
if ((status == 0 || (status != 75 && status <= 128 && !out_of_time))); then
  exit "$status"
fi
if ((restarts >= ${TILEWRIGHT_MOST_RESTARTS:-20})); then
  echo "tune ended with $status after $restarts restarts; submit the job again to go on" >&2
  exit "$status"
fi
echo "tune ended with $status; requeueing to resume" >&2
scontrol requeue "$SLURM_JOB_ID"
