# The plain types that every layer shares with the public interface.
configure_file(include/kith/config.hpp.in ${PROJECT_BINARY_DIR}/include/kith/config.hpp)
add_library(kith_types INTERFACE)
target_include_directories(kith_types INTERFACE include ${PROJECT_BINARY_DIR}/include)

# Messages and the environment, for every layer: "support/name.hpp".
add_subdirectory(support)
