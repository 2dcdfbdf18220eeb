#include <algorithm>
#include <array>

#include "io/snapshot/parsing/file.hpp"
#include "io/snapshot/snapshot.hpp"

namespace kith::io {

bool isChosen(int type, const std::vector<int>& types) { return types.empty() || std::ranges::count(types, type) > 0; }

const char* nameOf(Format format) {
  constexpr std::array kNames{"Gadget-style HDF5",
                              "HDF5 dataset",
                              "Gadget binary, format 1",
                              "Gadget binary, format 2",
                              "tipsy",
                              "NumPy .npy",
                              "PLY",
                              "text",
                              "groups of a catalogue",
                              "subhaloes of a catalogue"};
  return kNames.at(static_cast<std::size_t>(format));
}

bool isTable(Format format) {
  return format == Format::hdf5_dataset || format == Format::npy || format == Format::ply || format == Format::text ||
         holdsHaloes(format);
}

std::int64_t Description::total(const std::vector<int>& types) const {
  std::int64_t sum = 0;
  for (int type = 0; type < std::ssize(counts); ++type) sum += isChosen(type, types) ? counts[type] : 0;
  return sum;
}

std::vector<int> Description::presentTypes() const {
  std::vector<int> present;
  for (int type = 0; type < std::ssize(counts); ++type) {
    if (counts[type] > 0) present.push_back(type);
  }
  return present;
}

Rows rowsOfType(const Description& snapshot, int type) {
  Rows rows{0, snapshot.total({type})};
  for (int earlier = 0; earlier < type; ++earlier) rows.first += snapshot.total({earlier});
  return rows;
}

bool Description::has(std::string_view name, const std::vector<int>& types) const {
  const auto found = std::ranges::find(fields, name, &FieldInfo::name);
  if (found == fields.end()) return false;
  for (int type = 0; type < std::ssize(counts); ++type) {
    if (counts[type] > 0 && isChosen(type, types) && (found->types >> type & 1U) == 0) return false;
  }
  return true;
}

const FieldInfo& Description::field(std::string_view name, const std::vector<int>& types) const {
  std::string present;
  for (const FieldInfo& known : fields) {
    if (!has(known.name, types)) continue;
    if (known.name == name) return known;
    present += (present.empty() ? "" : ", ") + excerpt(known.name);
  }
  fail(ErrorCode::invalid_argument, "{} has no field '{}' for all the chosen particles, only {}", files[0], name,
       present);
}

}  // namespace kith::io
