#include "io/snapshot/stored_lengths.hpp"

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <numbers>

#include "io/arrays/host_arrays.hpp"
#include "io/hdf5/input_file.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

constexpr std::array<std::string_view, 3> kLengthNames{"SmoothingLength", "SmoothingLengths", "hsmooth"};

/// What a file says of its run's kernel.
struct RunKernel {
  double gamma = 0;  ///< SWIFT's ratio of the kernel's radius to the stored length, or 0.
  std::string name;  ///< Empty if it is not known.
};

struct KernelName {
  SphKernel kernel;
  std::string_view swift;
  const char* gadget4;  ///< The build option.
};

constexpr std::array<KernelName, 4> kKernelNames{{{SphKernel::cubic_spline, "Cubic spline (M4)", "CUBIC_SPLINE_KERNEL"},
                                                  {SphKernel::wendland_c2, "Wendland C2", "WENDLAND_C2_KERNEL"},
                                                  {SphKernel::wendland_c4, "Wendland C4", "WENDLAND_C4_KERNEL"},
                                                  {SphKernel::wendland_c6, "Wendland C6", "WENDLAND_C6_KERNEL"}}};

RunKernel readRunKernel(const Description& file) {
  const InputFile first(file.files.front());
  if (file.code == Code::swift) {
    const AttributeMap scheme = first.attributes("/HydroScheme");
    return {scheme.number("Kernel gamma").value_or(0), scheme.text("Kernel function")};
  }
  const AttributeMap config = first.attributes("/Config");
  const auto* known =
      std::ranges::find_if(kKernelNames, [&](const auto& name) { return config.contains(name.gadget4); });
  return {.name = std::string((known != kKernelNames.end() ? *known : kKernelNames.front()).swift)};
}

RunKernel runKernelOf(comm::Communicator& world, const Description& file) {
  if (file.format != Format::gadget_hdf5 || (file.code != Code::swift && file.code != Code::gadget4)) return {};
  const RunKernel read = world.rank() == 0 ? readRunKernel(file) : RunKernel{};
  RunKernel shared{read.gamma > 0 && std::isfinite(read.gamma) ? read.gamma : 0, world.broadcast(read.name, 0)};
  world.allReduce({&shared.gamma, 1}, comm::Reduction::max);
  return shared;
}

/// The kernel's radius over the stored length. It is a guess if there is a doubt to tell the user of.
struct Convention {
  double factor = 1;
  const char* doubt = nullptr;
};

Convention conventionOf(const Description& file, const RunKernel& run) {
  if (file.code == Code::swift) {
    if (run.gamma > 0) return {run.gamma};
    // The cubic spline's radius over twice its standard deviation, in 1, 2 and 3 dimensions.
    constexpr std::array kGamma{1.732051, 1.778002, 1.825742};
    return {kGamma.at(std::min(file.dimensions, 3) - 1),
            "the file gives no kernel gamma, and this is the cubic spline's"};
  }
  if (file.format == Format::tipsy) return {2, "Gasoline and ChaNGa often store the gravitational softening there"};
  if (file.code == Code::arepo) return {1, "for AREPO's gas cells it is only a search radius"};
  if (file.code == Code::gadget) return {1, "that is Gadget's custom, but the file does not name its code"};
  return {};
}

}  // namespace

StoredLengths::StoredLengths(const Input& input, const std::string& name, std::optional<double> factor,
                             SphKernel kernel)
    : input_(input), field_(name) {
  const Description& file = input.description();
  if (name == kOwn && !file.has(name, input.types())) findOwn();
  require(input.field(field_).width == 1, "{} has {} values for each particle, and so holds no smoothing lengths",
          field_, input.field(field_).width);

  if (fromVolumes_) {
    constexpr double kCellRadii = 2.5;
    factor_ = factor.value_or(kCellRadii);
    if (factor) return;
    input.note(
        fmt::format("AREPO's cells have no smoothing lengths, so each kernel ends at {} times the radius of a "
                    "ball with the cell's volume; see --length-factor",
                    factor_));
    return;
  }
  factor_ = factor.value_or(1);
  if (isTable(file.format) || std::ranges::count(kLengthNames, field_) == 0) return;

  const RunKernel run = runKernelOf(input.world(), file);
  if (!factor) {
    const Convention convention = conventionOf(file, run);
    factor_ = convention.factor;
    if (convention.doubt != nullptr) {
      input.note(fmt::format("each kernel is taken to end at {} times {}: {}; see --length-factor", factor_, field_,
                             convention.doubt));
    }
  }
  const auto* used = std::ranges::find(kKernelNames, kernel, &KernelName::kernel);
  if (!run.name.empty() && (used == kKernelNames.end() || used->swift != run.name)) {
    input.note(fmt::format("the run's kernel was {}, so its densities differ from these; see --kernel", run.name));
  }
}

void StoredLengths::findOwn() {
  const Description& file = input_.description();
  const auto isHeld = [&](std::string_view name) { return file.has(name, input_.types()); };
  fromVolumes_ = file.code == Code::arepo && file.dimensions == 3 && isHeld("Density") && isHeld(kMasses);
  const auto* name = std::ranges::find_if(kLengthNames, isHeld);
  require(
      fromVolumes_ || name != kLengthNames.end(),
      "{} stores no smoothing lengths for {}; {}name a field, or take them from neighbours with -k", input_.name(),
      input_.isSnapshot() ? fmt::format("all particles of type {}", fmt::join(input_.types(), " and ")) : "its points",
      input_.types().size() > 1 ? "choose others with --types, " : "");
  field_ = fromVolumes_ ? "Density" : *name;
}

Array StoredLengths::read() const {
  const Particles stored = input_.readShare({.positions = false, .masses = fromVolumes_, .extras = {field_}});
  const Array values = scaled(stored.extras.front(), 1);
  const Array masses = scaled(stored.masses, 1);
  input_.world().guard([&] {
    for (std::int64_t i = 0; i < stored.count; ++i) {
      double& value = values.as<double>()[i];
      const double length = fromVolumes_ ? std::cbrt(0.75 / std::numbers::pi * masses.as<double>()[i] / value) : value;
      require(length > 0 && std::isfinite(length * factor_),
              "{}: point {} has {} = {}, but a smoothing length must be positive and finite", input_.name(),
              stored.first + i, field_, value);
      value = length * factor_;
    }
  });
  return values;
}

}  // namespace kith::io
