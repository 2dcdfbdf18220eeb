#!/usr/bin/env bash
# Builds Kith on a login node, which needs no GPU, and installs it where the job scripts look: in KITH_PREFIX, or else
# in build-SITE/install.
# usage: KITH_SITE=SITE jobscripts/build.sh [CMAKE OPTIONS]
# shellcheck source=jobscripts/common.sh
source "$(dirname "$0")/common.sh"

use_site_software
build=$KITH_ROOT/build-$(basename "$site" .sh)
# ON, so that a module that did not load stops the build, and not the job a day later.
required=(-DKITH_MPI=ON -DKITH_HDF5=ON)
[[ $device != gpu ]] || required+=(-DKITH_CUDA=ON)

cmake -S "$KITH_ROOT" -B "$build" -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$prefix" \
  -DCMAKE_INSTALL_RPATH_USE_LINK_PATH=ON "${required[@]}" "${cmake_options[@]}" "$@"
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-4}" # login nodes are shared
cmake --install "$build"
"$prefix/bin/kith" info
