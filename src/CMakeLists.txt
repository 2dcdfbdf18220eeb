# The plain types that every layer shares with the public interface.
configure_file(include/kith/config.hpp.in ${PROJECT_BINARY_DIR}/include/kith/config.hpp)
add_library(kith_types INTERFACE)
target_include_directories(kith_types INTERFACE include ${PROJECT_BINARY_DIR}/include)

# Messages and the environment, for every layer: "support/name.hpp".
add_subdirectory(support)

kith_add_layer(src
  search/cpu/close_pairs.cpp search/cpu/kernels.cpp search/cpu/sort_entries.cpp
  device/cpu_primitives.cpp device/device.cpp device/host_device.cpp device/moment.cpp
  device/quarantine.cpp
  geometry/hilbert.cpp gravity/cpu_potentials.cpp jit/nvrtc.cpp jit/cache.cpp search/range/sight_bins.cpp)
kith_add_portable_sources(kith_src portable device/executor.cpp search/fof/linker.cpp tree/curve_order.cpp
  tree/outline.cpp tree/refit.cpp tree/tree.cpp)
kith_add_portable_sources(kith_src sums search/sums/sums.cpp)
target_link_libraries(kith_src PUBLIC kith_support PRIVATE hwy::hwy OpenMP::OpenMP_CXX)

# Vectors without fused multiply-add cannot compute the metric, and the later kinds of AVX-512 add nothing to it.
set_source_files_properties(search/cpu/close_pairs.cpp search/cpu/kernels.cpp gravity/cpu_potentials.cpp PROPERTIES
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSE4|HWY_SSSE3|(HWY_SSSE3<<2))")
# Lets the compiler work out both sides of a choice, without which it makes no vectors of a loop. No result changes.
set_source_files_properties(search/cpu/kernels.cpp gravity/cpu_potentials.cpp PROPERTIES
  COMPILE_OPTIONS -fno-trapping-math)

# The kernels for sums over neighbours are also compiled in users' programs, from installed copies of these headers.
set(for_sums
  device/atomics.hpp device/portable.hpp device/warp_reduce.cuh geometry/metric.hpp geometry/reproducible_sum.hpp
  geometry/leading_bits.hpp tree/indices.hpp tree/tree_view.hpp search/point_limits.hpp search/tasks.hpp search/walk.hpp
  search/gpu/warp.cuh search/gpu/warp_sort.cuh search/gpu/warp_team.cuh
  search/groups/outward_walk.cuh search/groups/prefilter.cuh search/groups/traversal.cuh
  search/sums/neighbour_pair.hpp search/sums/sum_kernels.cuh search/sums/sum_search.hpp search/sums/sum_task.hpp)
kith_publish_headers(${for_sums})

if(KITH_HAS_CUDA)
  # The sources that NVRTC compiles at run time.
  set(embedded ${for_sums}
    geometry/wide_integer.hpp search/groups/slots.cuh
    search/fof/link_kernels.cuh search/fof/union_find.hpp search/knn/nearest_groups.cuh search/knn/sorting_networks.cuh
    search/range/pair_groups.cuh search/range/pair_task.hpp search/range/radius_groups.cuh search/range/weights_view.hpp
    geometry/sight.hpp search/range/block_histogram.cuh search/range/edge_table.hpp search/range/sight_groups.cuh
    search/range/sight_task.hpp search/sums/kernel_shape.hpp search/sums/kernel_sums.hpp)
  add_custom_command(OUTPUT jit_sources.cpp DEPENDS ${embedded} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=jit_sources.cpp
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  target_sources(kith_src PRIVATE
    device/gpu_primitives.cu search/gpu/group_kernels.cu search/gpu/link_kernels.cu search/gpu/team_kernels.cu
    search/gpu/sight_kernels.cu gravity/gpu_potentials.cu
    device/driver.cpp device/gpu_device.cpp device/gpu_pool.cpp device/gpu_stream.cpp device/pinned_ring.cpp
    jit/gpu_kernel.cpp search/sums/sum_source.cpp ${CMAKE_CURRENT_BINARY_DIR}/jit_sources.cpp)
  target_link_libraries(kith_src PUBLIC CUDA::cudart_static)
else()
  target_sources(kith_src PRIVATE device/no_gpu_device.cpp)
endif()
set_source_files_properties(jit/nvrtc.cpp PROPERTIES COMPILE_DEFINITIONS KITH_CUDA_MAJOR=$<IF:$<BOOL:${KITH_HAS_CUDA}>,${CUDAToolkit_VERSION_MAJOR},0>)
