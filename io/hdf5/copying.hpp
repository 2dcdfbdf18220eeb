// Copying parts of one HDF5 file into another. Hold an `hdf5::Lock`.
#pragma once

#include <cstdint>

#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"

namespace kith::io::hdf5 {

/// Copies the object or the soft link `name`, with all that is inside it, under the same name.
void copyObject(hid_t from, hid_t to, const std::string& name);

/// Gives the object `name` in `to` the attributes that its namesake in `from` has, in place of any of the same names.
void copyAttributes(hid_t from, hid_t to, const std::string& name);

/// Replaces the numbers of an attribute, if it exists, and keeps its shape. Those beyond `values` become 0.
void replaceNumbers(hid_t file, const std::string& object, const std::string& name, std::vector<std::int64_t> values);
void replaceNumbers(hid_t file, const std::string& object, const std::string& name, std::vector<double> values);

/// Whether `name` is a soft link.
bool isSoftLink(hid_t location, const std::string& name);

}  // namespace kith::io::hdf5
