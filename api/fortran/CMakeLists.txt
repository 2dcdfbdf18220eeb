# Kith::fortran: the module kith, over the C interface.
set(modules ${PROJECT_BINARY_DIR}/include/kith/fortran)
file(MAKE_DIRECTORY ${modules})

add_library(kith_fortran STATIC kith_c.f90 kith_common.f90 kith.F90)
add_library(Kith::fortran ALIAS kith_fortran)
set_target_properties(kith_fortran PROPERTIES EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(kith_fortran INTERFACE
  $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/kith/fortran>)
target_link_libraries(kith_fortran PUBLIC kith)
# Ranks may be threads, so no local variable may be static.
target_compile_options(kith_fortran PRIVATE
  $<$<Fortran_COMPILER_ID:GNU>:-std=f2018 -frecursive -Wall $<$<BOOL:${KITH_WERROR}>:-Werror>>)

# Only the type of mpi_f08's communicators is needed, and none of its code.
if(KITH_HAS_MPI)
  find_package(MPI QUIET COMPONENTS Fortran)
  if(MPI_Fortran_HAVE_F08_MODULE)
    target_compile_definitions(kith_fortran PRIVATE KITH_HAS_MPI_F08)
    target_include_directories(kith_fortran PRIVATE ${MPI_Fortran_INCLUDE_DIRS} ${MPI_Fortran_MODULE_DIR})
  endif()
endif()

if(KITH_INSTALL)
  install(TARGETS kith_fortran EXPORT KithTargets)
  install(DIRECTORY ${modules} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/kith)
  kith_install_pkg_config(kith-fortran "-I\${includedir}/kith/fortran" "-lkith_fortran -lkith")
endif()
