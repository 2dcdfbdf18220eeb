# How Kith's own targets are compiled, and how they see each other.

function(kith_compile_options target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden
    CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # Results are the same on every machine only if no compiler fuses a multiply and an add of its own accord.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wno-missing-field-initializers>
    $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${KITH_WERROR}>>:-Werror>
    $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false --extended-lambda --expt-relaxed-constexpr>
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-ffp-contract=off>
    $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${KITH_WERROR}>>:--Werror=all-warnings>)
endfunction()

# Makes the current folder the static library kith_<folder>. Its headers are "<folder>/name.hpp", and only targets
# that link to it find them, so an include that goes against the layers fails to build.
function(kith_add_layer folder)
  add_library(kith_${folder} STATIC ${ARGN})
  kith_compile_options(kith_${folder})
  set(root ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(kith_${folder} PUBLIC ${root})
  target_link_libraries(kith_${folder} PUBLIC kith_types fmt::fmt)
endfunction()

# Adds sources that are written once over the executor: they are compiled for the CPU and, by nvcc, for the GPU. The
# sources of one call make one unit, since most of a compiler's time goes to the headers and templates that they share.
function(kith_add_portable_sources target unit)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"${folder}/\\0\"\n" OUTPUT_VARIABLE includes)
  string(JOIN "" includes ${includes})
  foreach(suffix cpp cu)
    if(suffix STREQUAL "cpp" OR KITH_HAS_CUDA)
      file(CONFIGURE OUTPUT ${unit}.${suffix} CONTENT "${includes}")
      target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${unit}.${suffix})
    endif()
  endforeach()
  # GCC takes an included source for a header, where anonymous namespaces would be a mistake.
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${unit}.cpp PROPERTIES COMPILE_OPTIONS
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Copies headers of src/ to kith/internal/, where they find each other, for the public headers to include. Their hash
# tells the library whether a user's program was compiled from the same ones.
function(kith_publish_headers)
  set(folder ${PROJECT_BINARY_DIR}/include/kith/internal)
  set(hash "")
  foreach(name ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
    file(READ ${name} text)
    string(SHA1 hash "${hash}${text}")
    string(REPLACE "#include \"src/" "#include \"kith/internal/" text "${text}")
    file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "@text@" @ONLY)
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/hash.hpp CONTENT "#pragma once\n\n#define KITH_INTERNAL_HASH \"${hash}\"\n")
endfunction()
