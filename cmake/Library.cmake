# Kith::kith, the shared library with the C++ and C interfaces; Kith::files, which writes catalogues; the Fortran module;
# and their installation.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(KITH_INSTALL "Add rules to install Kith" ${PROJECT_IS_TOP_LEVEL})
set(KITH_FORTRAN AUTO CACHE STRING "Build the Fortran module: ON, OFF, or AUTO (if there is a compiler)")
set_property(CACHE KITH_FORTRAN PROPERTY STRINGS AUTO ON OFF)

set(public_headers
  ${PROJECT_SOURCE_DIR}/src/include ${PROJECT_SOURCE_DIR}/domain/include ${PROJECT_SOURCE_DIR}/api/include)

# Makes a shared library of the objects of a static one.
function(kith_add_shared_library name objects)
  add_library(${name} SHARED $<TARGET_OBJECTS:${objects}>)
  kith_compile_options(${name})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH_USE_LINK_PATH ON LINK_DEPENDS ${exports})
  target_link_libraries(${name} PRIVATE ${objects})
  # Nothing else is exported, so the caller's own CUDA runtime, CUB or fmt never meets Kith's.
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
endfunction()

kith_add_shared_library(kith kith_api)
add_library(Kith::kith ALIAS kith)
target_compile_features(kith INTERFACE cxx_std_20)
target_include_directories(kith INTERFACE
  "$<BUILD_INTERFACE:${public_headers};${PROJECT_BINARY_DIR}/include>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

kith_add_shared_library(kith_files kith_api_files)
add_library(Kith::files ALIAS kith_files)
set_target_properties(kith_files PROPERTIES EXPORT_NAME files INSTALL_RPATH $ORIGIN)
target_link_libraries(kith_files PUBLIC kith)

function(kith_install_pkg_config name flags libraries)
  file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kith.pc.in ${PROJECT_BINARY_DIR}/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(KITH_HAS_FORTRAN OFF)
if(KITH_FORTRAN)
  if(PROJECT_IS_TOP_LEVEL OR NOT KITH_FORTRAN STREQUAL "AUTO")
    check_language(Fortran)
  endif()
  kith_settle(FORTRAN CMAKE_Fortran_COMPILER)
endif()
if(KITH_HAS_FORTRAN)
  enable_language(Fortran)
  add_subdirectory(api/fortran)
endif()

if(KITH_INSTALL)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Kith)
  configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/KithConfig.cmake.in KithConfig.cmake
                                INSTALL_DESTINATION ${package_folder})
  write_basic_package_version_file(KithConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/KithConfig.cmake ${PROJECT_BINARY_DIR}/KithConfigVersion.cmake
          DESTINATION ${package_folder})
  install(TARGETS kith kith_files EXPORT KithTargets)
  install(EXPORT KithTargets NAMESPACE Kith:: DESTINATION ${package_folder})
  kith_install_pkg_config(kith "-I\${includedir}" "-lkith")
  kith_install_pkg_config(kith-files "-I\${includedir}" "-lkith_files -lkith")

  list(TRANSFORM public_headers APPEND /kith)
  install(DIRECTORY ${public_headers} TYPE INCLUDE PATTERN "*.in" EXCLUDE)
  install(FILES ${PROJECT_BINARY_DIR}/include/kith/config.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/kith)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/include/kith/internal DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/kith)
  install(FILES LICENSE THIRD-PARTY.md TYPE DOC)
  if(TARGET kith_command)
    set_target_properties(kith_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS kith_command)
  endif()
endif()
