kith_require(GTest 1.11 google/googletest v1.15.2)

add_library(kith_test_main STATIC support/main.cpp)
kith_compile_options(kith_test_main)
set(root ${PROJECT_BINARY_DIR}/layers/tests)
file(MAKE_DIRECTORY ${root})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/tests SYMBOLIC)
target_include_directories(kith_test_main PUBLIC ${root})
target_link_libraries(kith_test_main PUBLIC kith_types GTest::gtest GTest::gmock $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)

# Lets Open MPI run as root, and run more ranks than there are cores without their spinning against each other.
set(KITH_TEST_ENVIRONMENT
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMP_WAIT_POLICY=passive)

# kith_add_test(<name> SOURCES ... LIBRARIES ... [RANKS 1 2 ...]) builds bin/test_<name> and runs it on each rank count.
function(kith_add_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES;RANKS" ${ARGN})
  add_executable(test_${name} ${arg_SOURCES})
  kith_compile_options(test_${name})
  target_compile_options(test_${name} PRIVATE -O1)  # tests take longer to compile than to run
  target_link_libraries(test_${name} PRIVATE kith_test_main ${arg_LIBRARIES})
  if(NOT arg_RANKS OR NOT KITH_HAS_MPI)
    set(arg_RANKS 1)
  endif()
  foreach(ranks ${arg_RANKS})
    set(launcher)
    if(ranks GREATER 1)
      set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
    endif()
    add_test(NAME ${name}.${ranks} COMMAND ${launcher} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}.${ranks} PROPERTIES ENVIRONMENT "${KITH_TEST_ENVIRONMENT}" TIMEOUT 600)
  endforeach()
endfunction()

foreach(folder src comm domain io api apps)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
