# The Python package. It can be imported from python/ in the build folder, and is the component `python` of a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(kith_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN kith
                    src/containers.cpp src/convert.cpp src/gil.cpp src/haloes.cpp src/linkage.cpp src/module.cpp
                    src/read.cpp src/tree.cpp
                    src/xla/frame.cpp src/xla/handler.cpp src/xla/ranks.cpp src/xla/station.cpp)
kith_compile_options(kith_python)
set(package ${PROJECT_BINARY_DIR}/python/kith)
set_target_properties(kith_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(kith_python PRIVATE kith_api kith_comm kith_io kith_support ${CMAKE_DL_LIBS})
# The static CUDA runtime stays private, so it never meets that of PyTorch, CuPy or JAX.
target_link_options(kith_python PRIVATE LINKER:--exclude-libs=ALL)

file(MAKE_DIRECTORY ${package})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kith kith/*.py kith/*.pyi kith/py.typed)
foreach(source ${sources})
  configure_file(kith/${source} ${package}/${source} COPYONLY)
endforeach()

install(TARGETS kith_python LIBRARY DESTINATION kith COMPONENT python EXCLUDE_FROM_ALL)
