#!/usr/bin/env bash
#SBATCH --job-name=kith-snapshot
#SBATCH --output=%x-%j.out
#SBATCH --time=00:30:00
#
# Makes the group catalogue of one snapshot.
# usage: jobscripts/submit.sh --nodes=N jobscripts/snapshot.sbatch SNAPSHOT OUTPUT [OPTIONS OF kith fof]
# shellcheck source=jobscripts/common.sh
source "${KITH_ROOT:-$SLURM_SUBMIT_DIR}/jobscripts/common.sh"

(($# >= 2)) || die "usage: snapshot.sbatch SNAPSHOT OUTPUT [OPTIONS OF kith fof]"
run_kith fof "$1" -o "$2" "${@:3}"
