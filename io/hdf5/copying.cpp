#include "io/hdf5/copying.hpp"

#include <algorithm>

namespace kith::io::hdf5 {
namespace {

/// Frees what HDF5 allocated for values of varying length.
void reclaim(hid_t type, hid_t space, void* values) {
#if H5_VERSION_GE(1, 12, 0)
  H5Treclaim(type, space, H5P_DEFAULT, values);
#else
  H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
#endif
}

template <class T>
void replace(hid_t file, const std::string& object, const std::string& name, std::vector<T> values, hid_t type) {
  if (!hasAttribute(file, object, name)) return;
  const std::string failure = "cannot write " + object + '/' + name;
  const Handle owner(H5Oopen(file, object.c_str(), H5P_DEFAULT), failure);
  const Handle space(H5Aget_space(Handle(H5Aopen(owner, name.c_str(), H5P_DEFAULT), failure)), failure);
  values.resize(std::max<hssize_t>(H5Sget_simple_extent_npoints(space), 1));
  check(H5Adelete(owner, name.c_str()), failure);
  const Handle attribute(H5Acreate2(owner, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT), failure);
  check(H5Awrite(attribute, type, values.data()), failure);
}

}  // namespace

bool isSoftLink(hid_t location, const std::string& name) {
  H5L_info_t link{};
  check(H5Lget_info(location, name.c_str(), &link, H5P_DEFAULT), "cannot look for " + name);
  return link.type == H5L_TYPE_SOFT;
}

void copyObject(hid_t from, hid_t to, const std::string& name) {
  const std::string failure = "cannot copy " + name;
  if (!isSoftLink(from, name)) {
    check(H5Ocopy(from, name.c_str(), to, name.c_str(), H5P_DEFAULT, H5P_DEFAULT), failure);
    return;
  }
  H5L_info_t link{};
  check(H5Lget_info(from, name.c_str(), &link, H5P_DEFAULT), failure);
  std::string target(link.u.val_size, '\0');
  check(H5Lget_val(from, name.c_str(), target.data(), target.size(), H5P_DEFAULT), failure);
  check(H5Lcreate_soft(target.c_str(), to, name.c_str(), H5P_DEFAULT, H5P_DEFAULT), failure);
}

void copyAttributes(hid_t from, hid_t to, const std::string& name) {
  const std::string failure = "cannot copy the attributes of " + name;
  const Handle source(H5Oopen(from, name.c_str(), H5P_DEFAULT), failure);
  const Handle target(H5Oopen(to, name.c_str(), H5P_DEFAULT), failure);
  for (const std::string& each : attributeNames(source, failure)) {
    const Handle original(H5Aopen(source, each.c_str(), H5P_DEFAULT), failure);
    const Handle type(H5Tcopy(Handle(H5Aget_type(original), failure)), failure);
    // A reference points into the other file.
    if (H5Tdetect_class(type, H5T_REFERENCE) > 0) continue;
    if (H5Aexists(target, each.c_str()) > 0) check(H5Adelete(target, each.c_str()), failure);
    const Handle space(H5Aget_space(original), failure);
    const Handle copy(H5Acreate2(target, each.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT), failure);
    std::vector<char> values(check(H5Sget_simple_extent_npoints(space), failure) * H5Tget_size(type));
    if (values.empty()) continue;
    check(H5Aread(original, type, values.data()), failure);
    check(H5Awrite(copy, type, values.data()), failure);
    reclaim(type, space, values.data());
  }
}

void replaceNumbers(hid_t file, const std::string& object, const std::string& name, std::vector<std::int64_t> values) {
  replace(file, object, name, std::move(values), H5T_NATIVE_INT64);
}

void replaceNumbers(hid_t file, const std::string& object, const std::string& name, std::vector<double> values) {
  replace(file, object, name, std::move(values), H5T_NATIVE_DOUBLE);
}

}  // namespace kith::io::hdf5
