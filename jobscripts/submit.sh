#!/usr/bin/env bash
# Calls sbatch with the options of the site that KITH_SITE names. Yours come after them, and so win.
# usage: jobscripts/submit.sh [SBATCH OPTIONS] SCRIPT [ARGUMENTS]
# shellcheck source=jobscripts/common.sh
source "$(dirname "$0")/common.sh"

(($#)) || die "usage: $0 [SBATCH OPTIONS] SCRIPT [ARGUMENTS]"
exec sbatch "${sbatch_options[@]}" "$@"
