#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "convert.hpp"
#include "io/cosmology/scales.hpp"
#include "io/snapshot/type_names.hpp"

namespace kith::python {
namespace {

/// A field's name need not be UTF-8. It is decoded as a path is, so that Python can give the same bytes back.
nb::object decodeName(const std::string& name) {
  return nb::steal(PyUnicode_DecodeFSDefaultAndSize(name.data(), std::ssize(name)));
}

nb::dict headerOf(const io::Description& file) {
  nb::list fields;
  for (const io::FieldInfo& field : file.fields) fields.append(decodeName(field.name));
  nb::dict header = describe(file);
  header["format"] = nameOf(file.format);
  header["code"] = nameOf(file.code);
  header["counts"] = file.counts;
  header["fields"] = fields;
  return header;
}

io::ReadOptions readOptions(const nb::kwargs& given) {
  io::ReadOptions options{.types = keyword<std::vector<int>>(given, "types"),
                          .precision = static_cast<io::Precision>(keyword<int>(given, "precision"))};
  for (const nb::handle field : keyword<nb::list>(given, "fields")) {
    const std::string name = pathOf(nb::cast<nb::bytes>(field));
    if (name == io::kMasses) {
      options.masses = true;
    } else if (name == io::kVelocities) {
      options.velocities = true;
    } else if (name == io::kIds) {
      options.ids = true;
    } else if (name == io::kPotentials) {
      options.potentials = true;
    } else if (name == "types") {
      options.particle_types = true;
    } else if (name != io::kPositions) {
      options.extras.push_back(name);
    }
  }
  return options;
}

/// The snapshot as the command understands it: with its units checked, and with notices on how the particles that were
/// read lie in its box. Collective.
io::Description examine(comm::Communicator& world, const io::Snapshot& snapshot, const io::Particles& particles,
                        bool axesChosen) {
  io::Description file = snapshot.description();
  if (isTable(file.format)) return file;
  const io::Extent extent(world, particles.positions);
  for (const auto& notice : {io::missingBoxNotice(file), extent.misfitNotice(file.box)}) {
    if (notice) file.notices.push_back(*notice);
  }
  if (extent.isFlat() && !axesChosen) file.notices.push_back(extent.flatnessNotice());

  const io::Scales scales(world, snapshot.description(), {.box = file.box, .particles = io::particlesOf(snapshot)});
  static_cast<io::Simulation&>(file) = scales.simulation();
  file.notices.insert(file.notices.end(), scales.notices().begin(), scales.notices().end());
  return file;
}

nb::dict read(const Context& context, const nb::bytes& path, const nb::kwargs& given) {
  const std::string name = pathOf(path);
  const io::OpenOptions open{.columns = keyword<std::vector<std::string>>(given, "columns")};
  const io::ReadOptions options = readOptions(given);
  const auto [file, particles] = collective(context, [&] {
    comm::Communicator& world = bindings::communicatorOf(context);
    const io::Snapshot snapshot(world, name, open);
    const io::Particles share = snapshot.read(options);
    return std::pair(world.guard([&] { return examine(world, snapshot, share, !open.columns.empty()); }), share);
  });

  bindings::NamedArrays arrays{{io::kPositions, particles.positions},   {io::kMasses, particles.masses},
                               {io::kVelocities, particles.velocities}, {io::kIds, particles.ids},
                               {io::kPotentials, particles.potentials}, {"types", particles.types}};
  std::erase_if(arrays, [](const auto& entry) { return !entry.second; });
  nb::dict extras;
  for (std::size_t i = 0; i < options.extras.size(); ++i) extras[decodeName(options.extras[i])] = particles.extras[i];

  nb::dict result;
  result["arrays"] = toDict(arrays);
  result["extras"] = extras;
  result["box"] = std::vector(file.box.lengths.begin(), file.box.lengths.begin() + file.dimensions);
  result["total"] = particles.total;
  result["first"] = particles.first;
  result["header"] = headerOf(file);
  result["notices"] = decode(file.notices);
  return result;
}

}  // namespace

void bindRead(nb::module_& module) {
  module.def("read", read);
  // The error is not one that all ranks have seen, as those of collective calls are.
  module.def("particle_type", [](const std::string& word) {
    try {
      return io::particleTypeOf(word);
    } catch (const Error& error) {
      throw nb::value_error(error.what());
    }
  });
}

}  // namespace kith::python
