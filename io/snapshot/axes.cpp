#include "io/snapshot/axes.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "io/arrays/host_arrays.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

std::string nameOfAxis(int axis) { return axis < 3 ? std::string(1, "xyz"[axis]) : std::to_string(axis + 1); }

Axes firstAxes(int count) {
  Axes axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

int axisCalled(const std::string& name, const Description& stored) {
  for (int axis = 0; axis < stored.dimensions && name.size() == 1; ++axis) {
    const int letter = std::tolower(static_cast<unsigned char>(name[0]));
    if (letter == nameOfAxis(axis)[0] || letter == '1' + axis) return axis;
  }
  fail(ErrorCode::invalid_argument, "{} is a snapshot, whose columns are its axes {} or their numbers from 1, not '{}'",
       stored.files[0], namesOf(firstAxes(stored.dimensions)), name);
}

bool hasValueForEachAxis(std::string_view field, std::int64_t width, const Description& stored) {
  return (field == kPositions || field == kVelocities) && width == stored.dimensions;
}

}  // namespace

std::string namesOf(const Axes& axes) {
  std::string names;
  for (const int axis : axes) names += fmt::format("{}{}", names.empty() ? "" : ",", nameOfAxis(axis));
  return names;
}

Axes chooseAxes(const Description& stored, const OpenOptions& options) {
  if (isTable(stored.format) && !holdsHaloes(stored.format)) return {};
  Axes axes;
  for (const std::string& name : options.columns) {
    const int axis = axisCalled(name, stored);
    require(std::ranges::count(axes, axis) == 0, "the axis {} is chosen twice", nameOfAxis(axis));
    axes.push_back(axis);
  }
  if (axes.empty() && options.drop_unused_axes && stored.used_axes < stored.dimensions)
    return firstAxes(stored.used_axes);
  return axes == firstAxes(stored.dimensions) ? Axes{} : axes;
}

Description projected(Description stored, const Axes& axes, const OpenOptions& options) {
  if (axes.empty()) return stored;
  if (options.columns.empty()) {
    stored.notices.push_back(
        fmt::format("the file says that the run was {}-dimensional, so only {} count; --columns {} keeps every axis",
                    axes.size(), namesOf(axes), namesOf(firstAxes(stored.dimensions))));
  }
  const Box box = std::exchange(stored.box, Box::open());
  for (std::size_t i = 0; i < axes.size(); ++i) stored.box.lengths.at(i) = box.lengths.at(axes[i]);
  for (FieldInfo& field : stored.fields) {
    if (hasValueForEachAxis(field.name, field.width, stored)) field.width = static_cast<int>(axes.size());
  }
  stored.dimensions = static_cast<int>(axes.size());
  return stored;
}

void project(Particles& particles, const ReadOptions& options, const Description& stored, const Axes& axes) {
  if (axes.empty()) return;
  const auto narrow = [&](std::string_view field, Array& values) {
    if (values && hasValueForEachAxis(field, values.columns(), stored)) values = pickColumns(values, axes);
  };
  narrow(kPositions, particles.positions);
  narrow(kVelocities, particles.velocities);
  for (std::size_t i = 0; i < options.extras.size(); ++i) narrow(options.extras[i], particles.extras[i]);
}

}  // namespace kith::io
