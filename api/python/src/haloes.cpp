// kith.haloes, and the contents of a catalogue for kith.Haloes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "api/bindings/box.hpp"
#include "convert.hpp"
#include "io/catalogue/catalogue_file.hpp"
#include "io/catalogue/read_catalogue.hpp"
#include "io/haloes/halo_search.hpp"

namespace kith::python {
namespace {

/// A call of `kith.haloes`. Its held arrays are the caller's.
struct Request {
  std::string path;
  io::OpenOptions open;
  io::Precision precision = io::Precision::automatic;
  std::vector<int> types;
  std::vector<double> box;
  std::optional<io::HeldParticles> held;
  io::HaloSettings settings;
  std::vector<std::string> overdensities;
  std::vector<std::string> properties;
  std::string plot;
};

Request requestOf(const nb::bytes& path, const nb::kwargs& given, Views& views) {
  Request request{.path = pathOf(path)};
  const auto take = [&]<class T>(const char* name, T& value) { value = keyword<T>(given, name); };
  take("columns", request.open.columns);
  take("types", request.types);
  take("box", request.box);
  take("overdensities", request.overdensities);
  take("properties", request.properties);
  request.precision = static_cast<io::Precision>(keyword<int>(given, "precision"));
  request.plot = pathOf(keyword<nb::bytes>(given, "plot"));

  io::HaloSettings& settings = request.settings;
  take("b", settings.b);
  take("link_length", settings.link_length);
  take("min_members", settings.min_members);
  take("attach", settings.attach);
  if (const auto rule = keyword<std::optional<int>>(given, "attach_rule")) {
    settings.attach_rule = static_cast<AttachRule>(*rule);
  }
  take("observer", settings.observer);
  take("subhaloes", settings.subhaloes);
  take("softening", settings.softening);
  take("gravitational_constant", settings.gravitational_constant);
  take("density_neighbours", settings.density_neighbours);
  take("link_neighbours", settings.link_neighbours);
  take("profile_radii", settings.profile_radii);
  take("apertures", settings.apertures);
  take("densest", settings.densest);
  take("members", settings.members);
  settings.member_rows = settings.members;
  take("mass", settings.fields.masses);
  take("velocities", settings.fields.velocities);
  take("ids", settings.fields.ids);
  take("potentials", settings.fields.potentials);

  io::SimulationOverrides& overrides = settings.overrides;
  take("omega_matter", overrides.omega_matter);
  take("omega_baryon", overrides.omega_baryon);
  take("omega_lambda", overrides.omega_lambda);
  take("hubble", overrides.hubble);
  take("redshift", overrides.redshift);
  take("unit_length", overrides.unit_length);
  take("unit_mass", overrides.unit_mass);
  take("unit_velocity", overrides.unit_velocity);
  take("units_per_h", overrides.units_per_h);

  request.open.drop_unused_axes = given["held"].is_none();
  if (given["held"].is_none()) return request;
  io::HeldParticles& held = request.held.emplace();
  take("held_types", held.types);
  for (const auto [name, array] : nb::cast<nb::dict>(given["held"])) {
    const Field field = views.field(array);
    const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), const_cast<void*>(field.data));
    held.fields[nb::cast<std::string>(name)] = {borrowed, field.count, field.width, field.type, Memory::host};
  }
  return request;
}

/// Dark matter links, unless a snapshot in memory has none.
void chooseParticles(io::Input& input, const Request& request) {
  const std::vector<int> held = request.held ? request.held->types : std::vector<int>{};
  const bool holdsDarkMatter = io::isChosen(io::kDarkMatter, held);
  input.chooseTypes(!request.types.empty() ? request.types : holdsDarkMatter ? std::vector{io::kDarkMatter} : held);
  input.chooseBox(request.box.empty() ? std::nullopt : std::optional(bindings::boxOf(request.box, input.dimensions())));
  if (!request.held) return;
  for (const int type : input.description().presentTypes()) {
    const bool isMember = io::isChosen(type, input.types()) || std::ranges::count(request.settings.attach, type) > 0;
    require(!isMember || io::isChosen(type, held),
            "the snapshot was read without type {}; read that too, or pass its path", type);
  }
  input.hold(*request.held);
}

io::CatalogueContents findHaloes(const Context& context, Request request, const io::Input::Listener& listener) {
  comm::Communicator& world = bindings::communicatorOf(context);
  for (const std::string& name : request.overdensities) request.settings.addOverdensity(name);
  for (const std::string& name : request.properties) request.settings.addProperty(name);
  request.settings.fields.chooseMasses(request.settings.fields.masses);
  io::Input input(world, request.path, request.open, request.precision, listener);
  chooseParticles(input, request);
  std::optional<io::StagedFile> plot;
  if (!request.plot.empty()) plot.emplace(world, request.plot, input.description().files);

  io::HaloSearch search(input, request.settings);
  search.read();
  search.requireValidParticles();
  const Catalogue catalogue =
      Tree(context, io::pointsOf(search.positions()), {.box = input.box()}).catalogue(search.options());
  if (plot) {
    plot->append(search.plot(catalogue));
    plot->commit();
  }
  return search.contents(catalogue);
}

nb::tuple haloes(const Context& context, const nb::bytes& path, const nb::kwargs& given) {
  Views views;
  const Request request = requestOf(path, given, views);
  std::vector<std::string> notices;
  io::CatalogueContents contents = collective(context, [&] {
    return findHaloes(context, request, [&](const std::string& notice) { notices.push_back(notice); });
  });
  return nb::make_tuple(std::move(contents), decode(notices));
}

io::CatalogueContents readCatalogue(const Context& context, const nb::bytes& path, bool members) {
  const std::string name = pathOf(path);
  return collective(context, [&] { return io::readCatalogue(bindings::communicatorOf(context), name, members); });
}

nb::list describeColumns(const io::HaloTable& table, const io::Simulation& simulation) {
  nb::list columns;
  for (const io::HaloColumn& column : table) {
    const std::string units = column.quantity ? io::unitText(simulation, *column.quantity) : io::kUnitsOfInput;
    columns.append(nb::make_tuple(decode(column.name), column.values, column.scalar, column.member,
                                  decode(column.sphere), units, decode(column.description)));
  }
  return columns;
}

nb::dict describeContents(const io::CatalogueContents& contents, const Context& context) {
  const auto blocks = collective(context, [&] {
    comm::Communicator& world = bindings::communicatorOf(context);
    const auto blockOf = [&](std::int64_t rows) {
      const std::vector<std::int64_t> starts = world.offsets(rows);
      return std::vector{starts[world.rank()], starts.back()};
    };
    return std::vector{blockOf(contents.positions().rows()), blockOf(contents.subhaloRows()),
                       blockOf(contents.member_ids.rows())};
  });
  nb::dict parameters;
  for (const auto& [name, value] : contents.parameters) {
    const auto* text = std::get_if<std::string>(&value);
    parameters[decode(name)] = text != nullptr ? decode(*text) : nb::cast(value);
  }
  bindings::NamedArrays lists{{"member_ids", contents.member_ids}, {"group_indices", contents.group_indices}};
  std::erase_if(lists, [](const auto& entry) { return !entry.second; });

  nb::dict result;
  result["blocks"] = blocks;
  result["groups"] = describeColumns(contents.groups, contents.simulation);
  result["subhaloes"] = describeColumns(contents.subhaloes, contents.simulation);
  result["lists"] = toDict(lists);
  result["box"] = contents.boxLengths();
  result["header"] = describe(contents.simulation);
  result["parameters"] = parameters;
  return result;
}

nb::tuple write(const io::CatalogueContents& contents, const Context& context, const nb::bytes& path,
                const nb::kwargs& given) {
  const io::CatalogueFileOptions options{.members = keyword<bool>(given, "members"),
                                         .sorted_snapshot = keyword<bool>(given, "sorted_snapshot"),
                                         .shards = keyword<bool>(given, "shards")};
  const std::string name = pathOf(path);
  const io::WrittenCatalogue written = collective(
      context, [&] { return io::writeCatalogue(bindings::communicatorOf(context), name, contents, options); });
  return nb::make_tuple(nb::bytes(written.path.data(), written.path.size()), decode(written.notices));
}

}  // namespace

void bindHaloes(nb::module_& module) {
  nb::class_<io::CatalogueContents>(module, "CatalogueContents").def("describe", describeContents).def("write", write);
  module.def("haloes", haloes);
  module.def("read_catalogue", readCatalogue);
}

}  // namespace kith::python
