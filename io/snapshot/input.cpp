#include "io/snapshot/input.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/snapshot/geometry.hpp"
#include "support/require.hpp"

namespace kith::io {

Input::Input(comm::Communicator& world, const std::string& name, const OpenOptions& options, Precision precision,
             Listener listener)
    : world_(&world),
      name_(name),
      columns_(options.columns),
      listener_(std::move(listener)),
      snapshot_(world, name, options),
      types_(description().presentTypes()),
      precision_(description().precision),
      box_(description().box) {
  if (precision != Precision::automatic)
    precision_ = precision == Precision::float32 ? Scalar::float32 : Scalar::float64;
  note(description().notices);
}

void Input::chooseTypes(const std::vector<int>& types) {
  const std::vector<int> present = description().presentTypes();
  types_ = types.empty() ? present : types;
  require(total() > 0 || present.empty(), "{} has no particles of type {}, only of type {}; choose with --types", name_,
          fmt::join(types_, " or "), fmt::join(present, ", "));
}

// A box that is left out, or given in the wrong unit, changes the results and would show no other sign.
void Input::chooseBox(const std::optional<Box>& box) {
  if (!box) {
    if (const auto notice = missingBoxNotice(description())) note(*notice);
    return;
  }
  box_ = *box;
  *checksBox_ = false;
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const double stored = description().box.lengths[axis];
    if (stored > 0 && box_.lengths[axis] > 0 && std::abs(box_.lengths[axis] / stored - 1) > 1e-6) {
      return note(fmt::format("--box gives {} in place of the file's {}", box_.lengths[axis], stored));
    }
  }
}

void Input::pairWith(Input& second) {
  if (second.precision_ != precision_) precision_ = second.precision_ = Scalar::float64;
  second.box_ = box_;
  second.checksBox_ = checksBox_;
}

Particles Input::readShare(ReadOptions options) const {
  if (options.types.empty()) options.types = types_;
  options.precision = precision_ == Scalar::float32 ? Precision::float32 : Precision::float64;
  Particles particles = held_ ? held_->read(*world_, snapshot_, options) : snapshot_.read(options);
  if (particles.positions && box_ != Box::open() && *checksBox_) {
    const auto notice = Extent(*world_, particles.positions).misfitNotice(box_);
    if (notice) note(*notice);
    *checksBox_ = !notice;
  }
  return particles;
}

void Input::requireFinite(const Array& positions, const std::vector<int>& types) const {
  const bool narrowed = precision_ == Scalar::float32 && description().precision == Scalar::float64;
  requireAtLeast(kAnyValue, positions, types,
                 fmt::format("a coordinate that is NaN or infinite{}", narrowed ? " in single precision" : ""));
}

void Input::requireAtLeast(double least, const Array& field, const std::vector<int>& types,
                           const std::string& fault) const {
  world_->guard([&] {
    const std::int64_t first = world_->offsets(field.rows())[world_->rank()];
    const auto isGood = [&](double value) { return std::isfinite(value) && value >= least; };
    const std::int64_t goodValues =
        visitReals(field, [&](auto values) { return std::ranges::find_if_not(values, isGood) - values.begin(); });
    if (goodValues == field.size()) return;
    std::int64_t index = first + goodValues / field.columns();
    auto type = types.begin();
    while (index >= description().total({*type})) index -= description().total({*type++});
    fail(ErrorCode::invalid_argument, "{}: point {}{} has {}", name_, index,
         isSnapshot() ? fmt::format(" of type {}", *type) : "", fault);
  });
}

void Input::note(const std::string& notice) const {
  if (std::ranges::count(notices_, notice) > 0) return;
  notices_.push_back(notice);
  if (listener_) listener_(notice);
}

void Input::note(const std::vector<std::string>& notices) const {
  for (const std::string& notice : notices) note(notice);
}

std::map<std::string, Attribute> Input::parameters() const {
  std::map<std::string, Attribute> values{{"input", name_},
                                          {"types", std::vector<std::int64_t>(types_.begin(), types_.end())},
                                          {"box", boxLengths()},
                                          {"precision", nameOf(precision_)}};
  if (!columns_.empty()) values["columns"] = fmt::format("{}", fmt::join(columns_, ","));
  if (!notices_.empty()) values["notices"] = fmt::format("{}", fmt::join(notices_, "\n"));
  return values;
}

}  // namespace kith::io
