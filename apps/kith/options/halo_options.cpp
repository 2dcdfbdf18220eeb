#include "options/halo_options.hpp"

#include "kith/queries.hpp"

namespace kith::cli {

void declareLinks(Options& options, io::HaloSettings& settings) {
  options.nonNegative("-b", settings.b, "The link length in mean spacings (default: 0.2)");
  options.nonNegative("--link-length", settings.link_length, "The link length in the file's units");
  options.exclusive("-b", "--link-length");
  options.count("--min-members", "N", settings.min_members, "List groups of this size and up (default: 20)");
}

void declareDbscan(Options& options, io::HaloSettings& settings) {
  options.nonNegative("--eps,--link-length", settings.link_length,
                      "The radius of a neighbourhood, in the file's units");
  options.nonNegative("-b", settings.b, "That radius in mean spacings, in place of --eps");
  options.exclusive("-b", "--eps");
  options.count("--min-samples", "N", settings.min_samples.emplace(DbscanOptions().min_samples),
                "A core point has so many points in its neighbourhood, itself among them (default: 5)");
  settings.min_members = 1;
  options.count("--min-members", "N", settings.min_members, "List clusters of this size and up (default: all)");
}

void declareSearch(Options& options, io::HaloSettings& settings) {
  const auto eachWord = [&settings](void (io::HaloSettings::*add)(const std::string&)) {
    return [&settings, add](const std::string& text) {
      for (const std::string& word : split(text, ',')) (settings.*add)(word);
    };
  };
  options.types("--attach", settings.attach, "Types that join the group of their nearest linking particle");
  options.choice("--attach-rule", settings.attach_rule, {{"gadget", AttachRule::gadget}, {"swift", AttachRule::swift}},
                 "Within 8 links and counting toward the minimum (default), or within 1 and not");
  options.needs("--attach-rule", "--attach");
  options.custom("--overdensity", "LIST", eachWord(&io::HaloSettings::addOverdensity),
                 "Masses and radii at these densities, such as 200c,200m,500c,vir");
  options.value("--observer", "X,Y,Z", settings.observer, "Give radial velocities and scale factors as seen from here");
  options.flag("--subhaloes", settings.subhaloes, "Also find the bound subhaloes of each group");
  options.value("--softening", "X|LIST", settings.softening,
                "Comoving and Plummer-equivalent, for all types or each (default: the file's)");
  options.value("--gravitational-constant", "G", settings.gravitational_constant,
                "In the file's units (default: from those units)");
  options.value("--density-neighbours", "K", settings.density_neighbours,
                "SUBFIND's DesNumNgb (default: that of the run's SUBFIND, or 64)");
  options.value("--link-neighbours", "L", settings.link_neighbours,
                "Its DesLinkNgb, which is also the smallest subhalo (default: the run's, or 20)");
  options.custom("--properties", "LIST", eachWord(&io::HaloSettings::addProperty),
                 "Any of spin, shape, vmax, concentration, profiles and apertures, or all");
  options.value("--profile-radii", "LIST", settings.profile_radii,
                "Of the profiles, as multiples of the first overdensity's radius");
  options.value("--apertures", "LIST", settings.apertures,
                "Physical radii in the file's unit (default: 10, 30, 50 and 100 kpc)");
}

void declareFields(Options& options, io::FieldChoices& fields) {
  const auto readMass = [&fields](const std::string& text) {
    parse(text, fields.masses);
    fields.chooseMasses(text);
  };
  options.custom("--mass", "X|FIELD", readMass, "Give every particle this mass, or take masses from this field");
  options.value("--velocities", "FIELD|none", fields.velocities, "Take velocities from this field, or use none");
  options.value("--ids", "FIELD|none", fields.ids, "Take particle ids from this field, or number the particles");
  options.value("--potentials", "FIELD|none", fields.potentials, "Take potentials from this field, or use none");
}

void declareOverrides(Options& options, io::SimulationOverrides& overrides) {
  options.nonNegative("--omega-matter", overrides.omega_matter, "In place of the file's Omega_m");
  options.nonNegative("--omega-baryon", overrides.omega_baryon, "In place of the file's Omega_b");
  options.value("--omega-lambda", "X", overrides.omega_lambda,
                "In place of the file's Omega_Lambda (if it has none: flat)");
  options.nonNegative("--hubble", overrides.hubble, "In place of the file's h");
  options.value("--redshift", "Z", overrides.redshift, "In place of the file's redshift");
  options.nonNegative("--unit-length", overrides.unit_length, "The file's unit of length, in cm");
  options.nonNegative("--unit-mass", overrides.unit_mass, "The file's unit of mass, in g");
  options.nonNegative("--unit-velocity", overrides.unit_velocity, "The file's unit of velocity, in cm/s");
  options.choice("--units-per-h", overrides.units_per_h, {{"yes", true}, {"no", false}},
                 "Whether the file's lengths and masses carry 1/h");
}

}  // namespace kith::cli
