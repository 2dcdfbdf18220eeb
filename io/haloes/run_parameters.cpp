#include "io/haloes/run_parameters.hpp"

#include "io/cosmology/background.hpp"

#if KITH_HAS_HDF5
#include "io/snapshot/formats/hdf5_units.hpp"
#include "io/snapshot/parsing/cells.hpp"
#endif

namespace kith::io {
namespace {

#if KITH_HAS_HDF5

/// The first of these settings that the file has, as a number or as text.
std::optional<double> setting(hid_t file, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    for (const char* group : {"Parameters", "GravityScheme", "RuntimePars", "Header"}) {
      if (const auto number = Attributes(file).find({group}, {name.c_str()})) return number;
      if (const auto number = parseReal(hdf5::text(file, group, name), '.')) return number;
    }
  }
  return std::nullopt;
}

/// Gadget-4 and AREPO give each type a class of softening. Their forerunners name the types.
void readGadget(hid_t file, RunParameters& run) {
  constexpr std::array<const char*, kGadgetTypes> kNames{"Gas", "Halo", "Disk", "Bulge", "Stars", "Bndry"};
  for (int type = 0; type < kMaxTypes; ++type) {
    const double kind =
        setting(file, {fmt::format("SofteningClassOfPartType{}", type), fmt::format("SofteningTypeOfPartType{}", type)})
            .value_or(-1);
    const auto lengthOf = [&](const char* limit, const char* suffix) {
      return setting(file,
                     {fmt::format("Softening{}Class{}", limit, kind), fmt::format("Softening{}Type{}", limit, kind),
                      fmt::format("Softening{}{}", type < kGadgetTypes ? kNames.at(type) : "?", suffix)});
    };
    run.comoving_softening[type] = lengthOf("Comoving", "").value_or(0);
    run.largest_physical_softening[type] = lengthOf("MaxPhys", "MaxPhys").value_or(0);
  }
  const double mask = Attributes(file).find({"Config"}, {"INDIVIDUAL_GRAVITY_SOFTENING"}).value_or(0);
  for (int type = 0; type < kMaxTypes; ++type) run.softening_varies[type] = std::fmod(std::ldexp(mask, -type), 2) >= 1;
  if (hdf5::hasAttribute(file, "Config", "ADAPTIVE_HYDRO_SOFTENING")) run.softening_varies[kGas] = true;
  run.gravitational_constant = setting(file, {"GravityConstantInternal"}).value_or(0);
  // Without SUBFIND, which alone has the first of these, the second serves only the gas.
  run.link_neighbours = setting(file, {"DesLinkNgb"}).value_or(0);
  if (run.link_neighbours > 0) run.density_neighbours = setting(file, {"DesNumNgb"}).value_or(0);
}

/// SWIFT's parameters are in the units that it computed in, which need not be those of the snapshot.
void readSwift(hid_t file, const Simulation& simulation, RunParameters& run) {
  constexpr std::array<const char*, 7> kKinds{"baryon", "DM", nullptr, "baryon", "baryon", "baryon", "nu"};
  const double toFileUnit = swiftUnitsIn(Attributes(file), "InternalCodeUnits").value_or(simulation.units).length_cm /
                            simulation.units.length_cm;
  for (std::size_t type = 0; type < kKinds.size(); ++type) {
    const char* const kind = kKinds.at(type);
    if (kind == nullptr) continue;  // the softening of a zoom's coarse particles goes by their mass
    const auto lengthOf = [&](const char* limit, const char* inWords) {
      const std::string words = fmt::format("{} {} softening length (Plummer equivalent) ", inWords, kind);
      return toFileUnit * setting(file, {words + "[internal units]", words + " [internal units]",
                                         fmt::format("Gravity:{}_{}_softening", limit, kind)})
                              .value_or(0);
    };
    run.largest_physical_softening[type] = lengthOf("max_physical", "Maximal physical");
    run.comoving_softening[type] =
        simulation.comoving ? lengthOf("comoving", "Comoving") : run.largest_physical_softening[type];
  }
  // Nature's value is there too, and gives what the units do.
  const double inCgs = Attributes(file).find({"PhysicalConstants/CGS"}, {"newton_G"}).value_or(0);
  if (inCgs > 0 && std::abs(inCgs / gravityInCgs(Code::swift) - 1) > 1e-3) {
    run.gravitational_constant = gravitationalConstant(simulation) * inCgs / gravityInCgs(Code::swift);
  }
}

RunParameters parametersIn(const Description& snapshot) {
  RunParameters run;
  if (snapshot.format != Format::gadget_hdf5) return run;
  const hdf5::Lock lock;
  const hdf5::Handle file = hdf5::openForReading(snapshot.files[0]);
  if (snapshot.code != Code::swift) {
    readGadget(file, run);
    return run;
  }
  readSwift(file, snapshot, run);
  constexpr double kOfMonatomicGas = -2;
  const char* const energies = "PartType0/InternalEnergies";
  const Attributes attributes(file);
  if (attributes.find({energies}, {"Value stored as physical"}) != 1) {
    run.energy_exponent = attributes.find({energies}, {"a-scale exponent"}).value_or(kOfMonatomicGas);
  }
  return run;
}

#else

RunParameters parametersIn(const Description& /*snapshot*/) { return {}; }

#endif

}  // namespace

RunParameters readRunParameters(comm::Communicator& world, const Description& snapshot) {
  return world.guard([&] {
    std::vector<RunParameters> read;
    if (world.rank() == 0) read.push_back(parametersIn(snapshot));
    return world.allGatherUneven<RunParameters>(read).front();
  });
}

}  // namespace kith::io
