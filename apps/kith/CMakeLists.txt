kith_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
kith_require(nlohmann_json 3.9 nlohmann/json v3.11.3)

# All of the command but main(), so that the Python wheel can ship the same program: see command.hpp.
add_library(kith_cli STATIC
  command.cpp options/halo_options.cpp options/options.cpp options/values.cpp
  session/device_choice.cpp session/session.cpp session/summary.cpp
  process/launch.cpp process/progress.cpp process/thread_ranks.cpp
  particles/input.cpp particles/layouts.cpp particles/output.cpp particles/steps.cpp
  particles/test_haloes.cpp particles/test_particles.cpp
  reports/footprint.cpp reports/halo_costs.cpp reports/halo_summary.cpp reports/installation.cpp
  reports/stored_results.cpp
  density/gridding.cpp density/smoothing.cpp density/sources.cpp
  bench/comparison.cpp bench/measurement.cpp bench/report.cpp bench/timed_runs.cpp
  check/cuda_driver.cpp check/hazards.cpp check/problem.cpp check/reference.cpp check/trial.cpp
  commands/bench.cpp commands/check.cpp commands/density.cpp commands/fof.cpp commands/generate.cpp commands/info.cpp
  commands/knn.cpp commands/pairs.cpp commands/trees.cpp commands/extract.cpp)
kith_compile_options(kith_cli)
target_include_directories(kith_cli PUBLIC .)
target_link_libraries(kith_cli PRIVATE kith_api kith_io kith_comm CLI11::CLI11 nlohmann_json::nlohmann_json
                      OpenMP::OpenMP_CXX Threads::Threads $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
# The work is done in the library, so a short build is worth more here than fast code.
target_compile_options(kith_cli PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_target_properties(kith_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(options/options.cpp session/summary.cpp
                            PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(kith_command main.cpp)
kith_compile_options(kith_command)
set_target_properties(kith_command PROPERTIES OUTPUT_NAME kith)
target_link_libraries(kith_command PRIVATE kith_cli)
