#!/usr/bin/env bash
#SBATCH --job-name=kith-weak-scaling
#SBATCH --output=%x-%j.out
#SBATCH --time=00:30:00
#
# Times the same number of points for each rank on the first 1, 2, 4, ... and then all ranks.
# Each rank holds a brick of the points, as in a simulation, unless the options give another --layout.
# benchmarks/plot_scaling.py draws the JSON file that it writes.
# usage: jobscripts/submit.sh --nodes=N jobscripts/weak-scaling.sbatch [POINTS PER RANK [OPTIONS OF kith bench]]
# shellcheck source=jobscripts/common.sh
source "${KITH_ROOT:-$SLURM_SUBMIT_DIR}/jobscripts/common.sh"

layout=(--layout bricks)
[[ $* != *--layout* ]] || layout=()
run_kith bench --scaling weak --points "${1:-1e8}" --json "${layout[@]}" "${@:2}" >"kith-weak-scaling-$SLURM_JOB_ID.json"
