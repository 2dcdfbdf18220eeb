#!/usr/bin/env bash
# Fuzzes the file parsers with libFuzzer under ASan and UBSan, one after another.
# usage: tests/fuzz/run.sh [SECONDS [PARSER...]]    (default: 600 seconds each for text, npy, ply, gadget and tipsy)
# Needs clang with its runtimes (Debian: clang libclang-rt-dev libomp-dev) and NumPy. Findings stay in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-600}
parsers=("${@:2}")
((${#parsers[@]})) || parsers=(text npy ply gadget tipsy)
out=build-fuzz

# CMake supplies the headers and the readers' one compilation unit. HDF5 files are HDF5's to parse.
cmake -S . -B $out -DKITH_CUDA=OFF -DKITH_MPI=OFF -DKITH_HDF5=OFF -DKITH_BUILD_APPS=OFF --log-level=WARNING >/dev/null
cat $out/io/CMakeFiles/kith_io.dir/Unity/unity_input*.cxx >$out/all.cpp
printf '#include "%s"\n' io/snapshot/{axes,description,snapshot}.cpp comm/{communicator,messages,placement,threads/group,threads/thread_peers}.cpp \
  io/catalogue/{locate_catalogues,stored_catalogue}.cpp io/hdf5/input_file.cpp \
  io/arrays/{blocks,host_arrays}.cpp support/{cores,environment,interruption,thread_team}.cpp "$PWD/tests/fuzz/fuzz_input.cpp" >>$out/all.cpp
"${CLANG:-clang++}" -std=c++20 -fopenmp -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -D_GLIBCXX_ASSERTIONS -Isrc/include -I$out/include -I$out/layers/{io,comm,support} $out/all.cpp -lfmt -o $out/fuzz_input
PYTHONPATH=tests/io/snapshot python3 tests/fuzz/seeds.py $out/corpus

for parser in "${parsers[@]}"; do
  KITH_FUZZ_PARSER=$parser $out/fuzz_input "$out/corpus/$parser" -max_total_time="$seconds" -max_len=4096 -timeout=25 \
    -malloc_limit_mb=64 -artifact_prefix="$out/$parser-" 2>"$out/$parser.log" || {
    tail -n 60 "$out/$parser.log"
    exit 1
  }
  echo "$parser: $(tail -n 1 "$out/$parser.log")"
done
