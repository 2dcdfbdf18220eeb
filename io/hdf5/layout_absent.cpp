// Stands in for layout.cpp in a build without HDF5. No layout can be made, so its methods are never reached.
#include "io/hdf5/layout.hpp"
#include "support/require.hpp"

namespace kith::io {

struct Hdf5Layout::File {};

void startHdf5() {}
std::string hdf5Version() { return ""; }

Hdf5Layout::Hdf5Layout(const std::string&, const std::string& name) {
  fail(ErrorCode::unavailable, "cannot write {}: this Kith was built without HDF5; install HDF5 and rebuild it", name);
}

Hdf5Layout::~Hdf5Layout() = default;
void Hdf5Layout::createGroup(const std::string&) {}
void Hdf5Layout::setAttribute(const std::string&, const std::string&, const Attribute&) {}
void Hdf5Layout::edit(const std::function<void(std::int64_t)>&) {}
std::int64_t Hdf5Layout::allocate(const std::string&, const Shape&) { return 0; }
void Hdf5Layout::join(const std::string&, const Shape&, std::span<const std::int64_t>,
                      const std::vector<std::string>&) {}
void Hdf5Layout::close() {}
std::string Hdf5Layout::rootText(const std::string&, const std::string&) { return ""; }

}  // namespace kith::io
