set(suites context_test.cpp faults_test.cpp hard_cases_test.cpp knn_test.cpp narrow_fields_test.cpp
  moves_test.cpp property_test.cpp queries_test.cpp sight_pairs_test.cpp update_test.cpp)
list(APPEND suites gpu_turn_test.cpp out_of_memory_test.cpp)
if(KITH_HAS_CUDA)
  list(APPEND suites gpu_device_test.cpp)
endif()
kith_add_test(api
  SOURCES ${suites} dealer.cpp quick_oracle.cpp session.cpp trial.cpp ../support/cloud.cpp ../support/oracle.cpp
          ../support/sight_oracle.cpp
  LIBRARIES kith_api kith_transport $<TARGET_NAME_IF_EXISTS:CUDA::cudart_static>
  RANKS 1 2 3 7)
if(KITH_HAS_CUDA)
  # So that out_of_memory_test.cpp can make Kith's own pool run dry.
  target_link_options(test_api PRIVATE LINKER:--wrap=cudaMallocFromPoolAsync,--wrap=cudaFreeAsync)

  add_library(faulty_nccl SHARED faulty_nccl.cpp)
  kith_compile_options(faulty_nccl)
  target_include_directories(faulty_nccl PRIVATE ${PROJECT_BINARY_DIR}/layers/tests)
  target_link_libraries(faulty_nccl PRIVATE ${CMAKE_DL_LIBS})
  kith_add_test(nccl
    SOURCES nccl_test.cpp dealer.cpp quick_oracle.cpp session.cpp trial.cpp ../support/cloud.cpp ../support/oracle.cpp
    LIBRARIES kith_api kith_comm faulty_nccl CUDA::cudart_static
    RANKS 3)
endif()
kith_add_test(catalogue
  SOURCES catalogue_test.cpp catalogue_reference.cpp dealer.cpp session.cpp ../support/cloud.cpp ../support/oracle.cpp
  LIBRARIES kith_api kith_comm
  RANKS 1 2 3 7)
kith_add_test(subhaloes
  SOURCES subhalo_test.cpp built_haloes.cpp subhalo_reference.cpp dealer.cpp session.cpp ../support/cloud.cpp
  LIBRARIES kith_api kith_comm
  RANKS 1 2 5)
kith_add_test(sums
  SOURCES sums_test.cpp functors.cpp dealer.cpp quick_oracle.cpp session.cpp trial.cpp ../support/cloud.cpp
          ../support/oracle.cpp
  LIBRARIES kith_api kith_comm
  RANKS 1 3 7)
if(KITH_HAS_CUDA)
  set_source_files_properties(functors.cpp PROPERTIES LANGUAGE CUDA)
endif()
# Its ranks are threads, so it runs in one process.
kith_add_test(many_ranks
  SOURCES many_ranks_test.cpp catalogue_reference.cpp dealer.cpp quick_oracle.cpp session.cpp trial.cpp
          ../support/cloud.cpp ../support/oracle.cpp
  LIBRARIES kith_api kith_comm)
# The suites only make calls; the time goes into the oracle.
set_source_files_properties(${suites} catalogue_test.cpp many_ranks_test.cpp nccl_test.cpp session.cpp
  subhalo_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(../support/oracle.cpp ../support/sight_oracle.cpp quick_oracle.cpp PROPERTIES
  COMPILE_OPTIONS -O2)

# Each public header must compile alone, with no header of CUDA, MPI or HDF5 within reach.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*/include/kith/*.hpp)
list(FILTER headers EXCLUDE REGEX "/config\\.hpp$")
add_library(test_headers OBJECT)
kith_compile_options(test_headers)
target_include_directories(test_headers PRIVATE ${PROJECT_SOURCE_DIR}/api/include ${PROJECT_SOURCE_DIR}/domain/include)
target_link_libraries(test_headers PRIVATE kith_types)
foreach(header ${headers})
  get_filename_component(name ${header} NAME)
  file(CONFIGURE OUTPUT alone/${name}.cpp CONTENT "#include <kith/${name}>\n")
  target_sources(test_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${name}.cpp)
endforeach()
