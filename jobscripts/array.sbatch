#!/usr/bin/env bash
#SBATCH --job-name=kith-array
#SBATCH --output=%x-%A_%a.out
#SBATCH --time=00:30:00
#
# Makes the group catalogues of many snapshots, a job for each. In every argument, NNN stands for the number of the
# snapshot, padded to as many digits as there are Ns (three or more).
# usage: jobscripts/submit.sh --nodes=N --array=0-99%8 jobscripts/array.sbatch run/snapdir_NNN groups_NNN.hdf5 [OPTIONS]
# shellcheck source=jobscripts/common.sh
source "${KITH_ROOT:-$SLURM_SUBMIT_DIR}/jobscripts/common.sh"

(($# >= 2)) || die "usage: array.sbatch SNAPSHOT_NNN OUTPUT_NNN [OPTIONS OF kith fof]"
[[ -n ${SLURM_ARRAY_TASK_ID:-} ]] || die "give sbatch the numbers of the snapshots, as in --array=0-99"
[[ $1 == *NNN* ]] || die "$1 has no NNN, so every job would read the same snapshot"
[[ $2 == *NNN* || $2 == */ ]] || die "$2 has no NNN and is not a folder, so the jobs would replace each other's output"

arguments=()
for argument; do
  while [[ $argument =~ NNN+ ]]; do
    argument=${argument/${BASH_REMATCH[0]}/$(printf "%0${#BASH_REMATCH[0]}d" "$SLURM_ARRAY_TASK_ID")}
  done
  arguments+=("$argument")
done
run_kith fof "${arguments[0]}" -o "${arguments[@]:1}"
