# shellcheck shell=bash disable=SC2034,SC2317
# Shared by every script here. Reads the site that KITH_SITE names: one in sites/, or the path of your own.
set -euo pipefail

export KITH_ROOT
KITH_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

die() {
  echo "error: $*" >&2
  exit 2
}

# What a site's file may set.
sbatch_options=() # where and how a job runs
srun_options=()
cmake_options=()
device=gpu
load_software() { :; } # for the build and for jobs alike

site=${KITH_SITE:-generic}
[[ $site == */* ]] || site=$KITH_ROOT/jobscripts/sites/$site.sh
[[ -f $site ]] || die "there is no site file $site"
# shellcheck source=jobscripts/sites/generic.sh
source "$site"

prefix=${KITH_PREFIX:-$KITH_ROOT/build-$(basename "$site" .sh)/install}
kith=${KITH_COMMAND:-$prefix/bin/kith}

use_site_software() {
  set +u # module systems read unset variables
  load_software
  set -u
}

# Runs `kith SUBCOMMAND ...` on all of the job's tasks.
run_kith() {
  use_site_software
  [[ -x $kith ]] || die "$kith is missing: run jobscripts/build.sh, or set KITH_COMMAND"
  local cpus=${SLURM_CPUS_PER_TASK:-1} defaults=(--device "$device")
  [[ " $* " != *" --device"[\ =]* ]] || defaults=()
  # Some versions of srun do not inherit --cpus-per-task. NCCL needs each rank to see all the GPUs of its node.
  OMP_NUM_THREADS=${OMP_NUM_THREADS:-$cpus} srun --cpus-per-task="$cpus" --gpu-bind=none --kill-on-bad-exit=1 \
    "${srun_options[@]}" "$kith" "$@" "${defaults[@]}"
}
