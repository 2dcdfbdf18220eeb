#!/usr/bin/env bash
#SBATCH --job-name=kith-check
#SBATCH --output=%x-%j.out
#SBATCH --time=00:10:00
#
# The first job to run. Lists the ranks and their GPUs, tests the exchange between them, and compares results
# with a direct search. Use two nodes, so that it tests the network too.
# usage: jobscripts/submit.sh --nodes=2 jobscripts/check.sbatch
# shellcheck source=jobscripts/common.sh
source "${KITH_ROOT:-$SLURM_SUBMIT_DIR}/jobscripts/common.sh"

run_kith check "$@"
