#include "density/sources.hpp"

#include <numeric>

namespace kith::cli {
namespace {

/// The columns of all arrays, as real numbers.
Array sideBySide(const std::vector<Array>& arrays, std::int64_t width) {
  if (arrays.size() == 1 && isReal(arrays.front().type())) return arrays.front();
  Array all = io::hostArray(arrays.front().rows(), width, Scalar::float64);
  std::int64_t first = 0;
  for (const Array& array : arrays) {
    io::visitValues(array, [&](auto values) {
      for (std::int64_t row = 0; row < all.rows(); ++row) {
        std::ranges::copy(values.subspan(row * array.columns(), array.columns()),
                          &all.as<double>()[row * width + first]);
      }
    });
    first += array.columns();
  }
  return all;
}

Array columnsOf(const Array& all, std::int64_t first, std::int64_t count) {
  if (count == all.columns()) return all;
  std::vector<int> columns(count);
  std::iota(columns.begin(), columns.end(), static_cast<int>(first));
  return io::pickColumns(all, columns);
}

}  // namespace

void Sources::declare(Options& options) {
  options.nonNegative("--mass", mass_, "Of every particle (default: the file's, else 1)");
  options.value("--field", "LIST", list_, "Also average these fields over the kernel; 'kith info' lists them");
}

void Sources::choose(const Input& input) {
  if (list_.empty()) return;
  const bool isOneName = input.description().has(list_, input.types());  // which may hold a comma
  for (const std::string& name : isOneName ? std::vector{list_} : split(list_, ',')) {
    if (std::ranges::count(fields_, name, &io::FieldInfo::name) == 0) fields_.push_back(input.field(name));
  }
}

int Sources::width() const {
  int sum = 0;
  for (const io::FieldInfo& field : fields_) sum += field.width;
  return sum;
}

void Sources::read(const Input& input) {
  io::ReadOptions wanted{.masses = !mass_};
  for (const io::FieldInfo& field : fields_) wanted.extras.push_back(field.name);
  const io::Particles particles = input.read(wanted);
  positions_ = particles.positions;
  masses_ = particles.masses;
  if (!fields_.empty()) values_ = sideBySide(particles.extras, width());
  if (!mass_ && !masses_ && input.isSnapshot())
    input.note("some particles have no mass, so each counts as 1; see --mass");
  input.noteFlatness(positions_);
}

double Sources::totalMass(comm::Communicator& world) const {
  return masses_ ? io::totalOf(world, masses_) : mass_.value_or(1) * static_cast<double>(world.sum(positions_.rows()));
}

io::Quantity Sources::density(int dimensions) const {
  return {.length = -dimensions, .mass = mass_ || masses_ ? 1 : 0, .a = -static_cast<double>(dimensions)};
}

void Sources::write(io::OutputFile& output, const Array& means, std::int64_t rows,
                    const std::vector<std::int64_t>& shape) const {
  if (mass_) output.setParameter("mass", *mass_);
  if (!fields_.empty()) output.setParameter("field", list_);
  std::int64_t first = 0;
  for (const io::FieldInfo& field : fields_) {
    std::string own = field.name;
    std::ranges::replace(own, '/', '_');
    const std::string name = fields_.size() == 1 ? "/means" : "/means/" + own;
    std::vector<std::int64_t> whole = shape;
    if (field.width > 1) whole.push_back(field.width);
    writeShaped(output, name, columnsOf(means, first, field.width), rows, whole);
    io::label(output, name, io::kUnitsOfInput, "Mean of " + field.name + ", weighted by mass and the kernel");
    first += field.width;
  }
}

void Sources::addMeans(std::vector<io::TextColumn>& columns, const Array& means) const {
  std::int64_t first = 0;
  for (const io::FieldInfo& field : fields_) {
    columns.push_back({"means_" + field.name, columnsOf(means, first, field.width), field.width == 1});
    first += field.width;
  }
}

void writeShaped(io::OutputFile& output, const std::string& name, const Array& values, std::int64_t rows,
                 const std::vector<std::int64_t>& shape) {
  io::RowFormat format{io::datasetTypeOf(values.type()), shape, static_cast<std::int64_t>(sizeOf(values.type()))};
  for (const std::int64_t extent : shape) format.bytes *= extent;
  output.append(output.createDataset(name, format, rows), values.data(), rows);
}

}  // namespace kith::cli
