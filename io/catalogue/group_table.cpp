#include "io/catalogue/group_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "io/arrays/host_arrays.hpp"

namespace kith::io {
namespace {

Array columnOf(const Array& values, std::int64_t column) {
  Array result = hostArray(values.rows(), 1, Scalar::float64);
  const auto from = values.as<const double>();
  const auto to = result.as<double>();
  for (std::int64_t row = 0; row < values.rows(); ++row) to[row] = from[row * values.columns() + column];
  return result;
}

}  // namespace

Array scaled(const Array& values, double factor) {
  if (!values) return {};
  Array result = hostArray(values.rows(), values.columns(), Scalar::float64);
  std::ranges::transform(values.as<const double>(), result.as<double>().begin(), [&](double x) { return x * factor; });
  return result;
}

std::vector<GroupColumn> groupTable(const Catalogue& catalogue, const Simulation& simulation,
                                    const std::vector<Overdensity>& overdensities) {
  const Quantity other;
  const Quantity length = kLength;
  const Quantity mass = kMass;
  const double toPeculiar = simulation.peculiarVelocityFactor();
  std::vector<GroupColumn> table{
      {"GroupLen", catalogue.sizes},
      {"GroupMass", catalogue.masses, mass},
      {"GroupPos", catalogue.centres, length, false},
      {"GroupVel", scaled(catalogue.velocities, toPeculiar * simulation.scale_factor), other, false},
      {"GroupVelDisp", scaled(catalogue.velocity_dispersions, toPeculiar)},
      {"GroupInertiaRadius", catalogue.inertia_radii, length},
      {"GroupExtent", catalogue.extents, length},
      {"GroupDensestPos", catalogue.densest_positions, length, false},
      {"GroupRadialVel", scaled(catalogue.radial_velocities, toPeculiar)},
      {"GroupAscale", catalogue.means},
      {"GroupOverdensityPos", catalogue.overdensity_centres, length, false},
  };
  for (std::int64_t i = 0; i < std::ssize(overdensities); ++i) {
    table.push_back({"Group_M_" + overdensities[i].name(), columnOf(catalogue.overdensity_masses, i), mass});
    table.push_back({"Group_R_" + overdensities[i].name(), columnOf(catalogue.overdensity_radii, i), length});
  }
  table.insert(table.end(), {{"GroupCM", catalogue.centres, length, false},
                             {"GroupPercolating", catalogue.percolating},
                             {"GroupLenType", catalogue.sizes_by_type, other, false},
                             {"GroupMassType", catalogue.masses_by_type, mass, false},
                             {"GroupOffset", catalogue.offsets}});
  std::erase_if(table, [](const GroupColumn& column) { return !column.values; });
  return table;
}

std::string csvHeader(const std::vector<GroupColumn>& table) {
  std::string line;
  for (const GroupColumn& column : table) {
    for (std::int64_t i = 0; i < column.values.columns(); ++i) {
      line += column.scalar ? column.name + ',' : fmt::format("{}_{},", column.name, i);
    }
  }
  line.back() = '\n';
  return line;
}

std::string csvRows(const std::vector<GroupColumn>& table) {
  std::string lines;
  for (std::int64_t row = 0; row < table.front().values.rows(); ++row) {
    for (const GroupColumn& column : table) {
      const std::int64_t width = column.values.columns();
      visitValues(column.values, [&](auto values) {
        for (const auto value : values.subspan(row * width, width))
          fmt::format_to(std::back_inserter(lines), "{},", value);
      });
    }
    lines.back() = '\n';
  }
  return lines;
}

Array largestGroups(comm::Communicator& world, const Catalogue& catalogue, std::int64_t count,
                    const std::vector<Array>& arrays) {
  std::int64_t columns = 0;
  for (const Array& array : arrays) columns += array.columns();
  Array result = hostArray(std::min(count, catalogue.total_groups), columns, Scalar::float64);
  const std::int64_t rows = std::min(catalogue.sizes.rows(), count - catalogue.first_group);
  for (std::int64_t row = 0, to = catalogue.first_group * columns; row < rows; ++row) {
    for (const Array& array : arrays) {
      visitValues(array, [&](auto values) {
        for (const auto value : values.subspan(row * array.columns(), array.columns())) {
          result.as<double>()[to++] = static_cast<double>(value);
        }
      });
    }
  }
  world.allReduce(result.as<double>(), comm::Reduction::sum);
  return result;
}

}  // namespace kith::io
