#include "io/hdf5/input_file.hpp"

#include <cmath>
#include <filesystem>

#include "io/snapshot/formats/formats.hpp"

#if KITH_HAS_HDF5
#include "io/snapshot/formats/hdf5_dataset.hpp"
#include "io/snapshot/formats/hdf5_header.hpp"
#endif

namespace kith::io {

std::vector<double> AttributeMap::numbers(const std::string& name) const {
  if (!contains(name)) return {};
  const auto convert = []<class T>(const T& held) -> std::vector<double> {
    if constexpr (std::is_arithmetic_v<T>) {
      return {static_cast<double>(held)};
    } else if constexpr (std::is_same_v<T, std::string>) {
      return {};
    } else {
      return {held.begin(), held.end()};
    }
  };
  return std::visit(convert, at(name));
}

std::optional<double> AttributeMap::number(const std::string& name) const {
  const std::vector<double> values = numbers(name);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::string AttributeMap::text(const std::string& name) const {
  const auto* const held = contains(name) ? std::get_if<std::string>(&at(name)) : nullptr;
  return held != nullptr ? *held : "";
}

bool isHdf5File(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && recognise(File(path)) == Format::gadget_hdf5;
}

#if KITH_HAS_HDF5

struct InputFile::State {
  /// Returns what `work` does, which may call HDF5.
  template <class Work>
  auto use(Work work) const {
    const hdf5::Lock lock;
    return namingFile(path, work);
  }

  hdf5::Handle open(const std::string& name) const {
    return {H5Oopen(id, name.c_str(), H5P_DEFAULT), "cannot read " + name};
  }

  std::optional<Attribute> attribute(const std::string& object, const std::string& name) const {
    const std::string failure = fmt::format("cannot read the attribute {}/{}", object, name);
    const hdf5::Handle stored(H5Aopen(open(object), name.c_str(), H5P_DEFAULT), failure);
    const hdf5::Handle type(H5Aget_type(stored), failure);
    if (H5Tget_class(type) == H5T_STRING) return hdf5::text(id, object, name);
    const std::vector<double> values = hdf5::numbers(id, object, name);
    if (values.empty()) return std::nullopt;
    const bool scalar = H5Sget_simple_extent_type(hdf5::Handle(H5Aget_space(stored), failure)) == H5S_SCALAR;
    const auto isRounded = [](double value) { return std::abs(value) > 0x1p53; };
    if (H5Tget_class(type) == H5T_FLOAT || std::ranges::any_of(values, isRounded)) {
      return scalar ? Attribute(values[0]) : values;
    }
    if (!scalar) return std::vector<std::int64_t>(values.begin(), values.end());
    if (H5Tequal(type, H5T_NATIVE_INT32) > 0) return static_cast<std::int32_t>(values[0]);
    return static_cast<std::int64_t>(values[0]);
  }

  std::string path;
  hdf5::Handle id;
};

InputFile::InputFile(const std::string& path) : state_(new State{path, {}}) {
  state_->id = state_->use([&] { return hdf5::openForReading(path); });
}

std::vector<std::string> InputFile::members(const std::string& group) const {
  return state_->use([&] {
    return hdf5::isKind(state_->id, group, H5I_GROUP) ? hdf5::members(state_->open(group)) : std::vector<std::string>{};
  });
}

AttributeMap InputFile::attributes(const std::string& object) const {
  return state_->use([&] {
    AttributeMap all;
    if (!hdf5::exists(state_->id, object)) return all;
    const auto names = hdf5::attributeNames(state_->open(object), "cannot list the attributes of " + object);
    for (const std::string& name : names) {
      if (const std::optional<Attribute> value = state_->attribute(object, name)) all.emplace(name, *value);
    }
    return all;
  });
}

std::optional<DatasetInfo> InputFile::dataset(const std::string& name) const {
  return state_->use([&]() -> std::optional<DatasetInfo> {
    if (!hdf5::isKind(state_->id, name, H5I_DATASET)) return std::nullopt;
    const Dataset found(state_->id, state_->path, name);
    const std::vector<std::int64_t>& shape = found.shape();
    const std::int64_t width = shape.size() == 2 ? shape[1] : 1;
    if (!found.storedType() || shape.empty() || shape.size() > 2 || width < 1 || width > INT32_MAX) return std::nullopt;
    return DatasetInfo{name.substr(name.rfind('/') + 1), shape[0], static_cast<int>(width), shape.size() == 1,
                       *found.storedType()};
  });
}

std::vector<std::string> InputFile::sources(const std::string& name) const {
  return state_->use([&] { return Dataset(state_->id, state_->path, name).sources(); });
}

Simulation InputFile::simulation() const {
  struct HeaderAlone final : Piece {
    void read(int, Rows, std::span<const Target>) const override {}
  } piece;
  state_->use([&] { readHdf5Header(state_->id, piece); });
  return piece.header.simulation;
}

void InputFile::read(const std::string& name, Rows rows, const Target& target) const {
  const std::optional<DatasetInfo> found = dataset(name);
  if (!found) refuse(state_->path, "there is no dataset {}", name);
  if (found->rows < rows.end() || found->width != target.width) {
    refuse(state_->path, "{} has {} rows of {}, but should have at least {} rows of {}", name, found->rows,
           found->width, rows.end(), target.width);
  }
  state_->use([&] {
    Dataset stored(state_->id, state_->path, name);
    if (!stored.isWhollyWritten()) refuse(state_->path, "the file is incomplete: {} was never written", name);
    stored.read(rows, target);
  });
}

#else

// No file can be opened, so the methods are never reached.
struct InputFile::State {};

InputFile::InputFile(const std::string& path) { failWithoutHdf5(path); }

std::vector<std::string> InputFile::members(const std::string&) const { return {}; }
AttributeMap InputFile::attributes(const std::string&) const { return {}; }
std::optional<DatasetInfo> InputFile::dataset(const std::string&) const { return {}; }
std::vector<std::string> InputFile::sources(const std::string&) const { return {}; }
Simulation InputFile::simulation() const { return {}; }
void InputFile::read(const std::string&, Rows, const Target&) const {}

#endif

InputFile::~InputFile() = default;

std::vector<DatasetInfo> InputFile::datasets(const std::string& group) const {
  std::vector<DatasetInfo> all;
  for (const std::string& name : members(group)) {
    if (const auto found = dataset(fmt::format("{}/{}", group == "/" ? "" : group, name))) all.push_back(*found);
  }
  return all;
}

}  // namespace kith::io
