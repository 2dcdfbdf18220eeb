// The options and the result of Tree::catalogue. Kith converts no units: results are in those of the input.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kith/arrays.hpp"

namespace kith {

/// What is known of each particle, in the order in which this rank gave its points. Every field is optional.
struct ParticleFields {
  Field masses;      ///< Not negative. By default, 1.
  Field velocities;  ///< A column for each dimension.
  /// Integers, taken as unsigned, that order the groups and fill the member list. By default, a linking point's index
  /// (or its id in the tree); attached particles are then numbered on from the size of the tree.
  Field ids;
  Field types;       ///< Integers from 0 to `type_count - 1`. By default, 0.
  Field potentials;  ///< Choose the centres of overdensity spheres.
  Field values;      ///< Anything else to average over each group, such as the scale factor on a light cone.

  // For subhaloes.
  Field softenings;         ///< Plummer-equivalent and positive, in place of the option `softening`.
  Field internal_energies;  ///< Per unit mass, as a peculiar velocity squared. By default, 0.
  /// Integers, any number for each particle, in place of SUBFIND's own candidates. The members of a group that have the
  /// same label in a column are one candidate. Labels are below 2^31, and a negative one means none. Columns are
  /// unbound in order, so the innermost come first. The whole group is unbound last.
  Field candidates;
};

/// Particles that are not in the tree. They have its dimensions and precision, and may lie on any rank.
struct Particles {
  Points points;
  ParticleFields fields;
};

/// How a particle joins the group of its nearest linking point.
enum class AttachRule {
  gadget,  ///< From up to 8 link lengths away. It counts toward `min_members`.
  swift,   ///< From less than one link length away. It does not count toward `min_members`.
};

/// For `Tree::catalogue`.
struct CatalogueOptions {
  double link_length = -1;        ///< Points link at this distance or less. It must be set.
  std::int64_t min_members = 20;  ///< Smaller groups are left out.
  ParticleFields fields;          ///< Of the tree's points, which link.
  int type_count = 6;             ///< Columns of the results by type; at most 16.

  /// Join groups but link nothing. Velocities, ids, potentials, values and candidates are for both kinds or neither.
  std::optional<Particles> attached;
  AttachRule attach_rule = AttachRule::gadget;

  /// Mean densities, as mass over volume, for which to find a sphere round each group. Needs three dimensions.
  std::vector<double> overdensities;
  std::optional<Particles> background;  ///< Count in those spheres and in nothing else. Only their masses are read.

  std::vector<double> observer;  ///< A position from which to measure radial velocities.
  bool densest = false;          ///< Finds each group's densest point, at the cost of a neighbour search.
  bool members = true;           ///< Gives the results that have a row for each particle.
  bool member_indices = false;   ///< Also gives `Catalogue::member_indices`. Needs `members`.

  /// Finds the bound subhaloes of each group. Needs three dimensions, velocities, the gravitational constant, and
  /// softenings.
  bool subhaloes = false;
  double gravitational_constant = 0;     ///< In the units of the positions, masses and peculiar velocities.
  double scale_factor = 1;               ///< Turns positions and softenings, which are comoving, into physical lengths.
  double hubble_rate = 0;                ///< H(a), as a peculiar velocity over a physical length.
  double velocity_factor = 1;            ///< Turns the given velocities into peculiar ones: sqrt(a) for Gadget's.
  std::vector<double> softening;         ///< Plummer-equivalent: one value, or one for each type.
  std::int64_t density_neighbours = 64;  ///< How many neighbours give a particle's density.
  std::int64_t link_neighbours = 20;     ///< How many are searched for denser ones. Also the smallest subhalo.

  // Further properties of groups and subhaloes, which docs/properties.md defines. All need three dimensions.
  bool spin = false;                  ///< Needs velocities and, with overdensities, the gravitational constant.
  bool shape = false;                 ///< Gives axis ratios and axes.
  bool vmax = false;                  ///< Needs the gravitational constant.
  bool concentration = false;         ///< Needs overdensities.
  std::vector<double> profile_radii;  ///< Ascending multiples of the radius of the first overdensity sphere.
  std::vector<double> apertures;      ///< Ascending physical radii.

  std::int64_t min_samples = 1;  ///< Above 1, the groups are the clusters of `Tree::dbscan`, with `link_length` as eps.
};

/// Bound subhaloes by group, then by size, descending. Each rank holds a consecutive block of them, which need not be
/// those of its groups. A particle belongs to one subhalo at most, so no property counts substructure.
///
/// Arrays have a row for each subhalo of this rank, and are otherwise as in `Catalogue`. Velocities are peculiar.
struct Subhaloes {
  std::int64_t total = 0;  ///< The number of subhaloes on all ranks.
  std::int64_t first = 0;  ///< The index of this rank's first subhalo among them all.

  Array sizes;                    ///< int64: the number of members.
  Array offsets;                  ///< int64: where the subhalo starts in the whole member list.
  Array groups;                   ///< int64: the index of its group in the whole catalogue.
  Array ranks;                    ///< int64: its place in that group, from 0.
  Array parent_ranks;             ///< int64: that of the innermost subhalo round it, or 0.
  Array most_bound_ids;           ///< int64: of the member of lowest energy.
  Array positions;                ///< Of the member of lowest potential. Radii are measured from here.
  Array masses;                   ///< Of the members.
  Array sizes_by_type;            ///< int64; needs types.
  Array masses_by_type;           ///< Needs types.
  Array centres;                  ///< Of mass.
  Array velocities;               ///< The mean of the members'.
  Array velocity_dispersions;     ///< One-dimensional, with the Hubble flow.
  Array spins;                    ///< Angular momentum over mass; physical.
  Array vmax;                     ///< The greatest circular velocity.
  Array vmax_radii;               ///< The physical radius at which it is reached.
  Array half_mass_radii;          ///< The physical radius that holds half the mass.
  Array half_mass_radii_by_type;  ///< The same for each type. Needs types.

  // As in `Catalogue`, but of the subhalo's own particles alone.
  Array overdensity_radii;
  Array overdensity_masses;
  Array spin_parameters;
  Array axis_ratios;
  Array axes;
  Array concentrations;
  Array profiles;
  Array aperture_masses;
  Array aperture_masses_by_type;
};

/// Groups by size, descending, then by smallest particle id. Each rank holds a consecutive block of them.
///
/// Arrays are float64 unless marked, and unset if what they need was not given or asked for. Means are weighted by
/// mass, or equally in a group that has none. Positions lie inside the box.
struct Catalogue {
  std::int64_t total_groups = 0;   ///< The number of groups on all ranks.
  std::int64_t total_members = 0;  ///< The number of particles in those groups.
  std::int64_t first_group = 0;    ///< The index of this rank's first group in the whole catalogue.
  std::int64_t first_member = 0;   ///< Where this rank's `member_ids` start in the whole member list.

  // One row for each group of this rank.
  Array sizes;           ///< int64: the number of members.
  Array offsets;         ///< int64: where the group starts in the whole member list.
  Array labels;          ///< int64: as `Tree::fof` gives them.
  Array masses;          ///< Of the members.
  Array sizes_by_type;   ///< int64; needs types.
  Array masses_by_type;  ///< Needs types.
  Array centres;         ///< Of mass.
  Array inertia_radii;   ///< Root mean square distance from the centre.
  Array extents;         ///< Distance from the centre to the farthest member.
  Array percolating;     ///< int32: bit `a` is set if the group closes round axis `a`, so that it has no true centre.
  Array velocities;      ///< The mean of the members'.
  Array velocity_dispersions;  ///< One-dimensional: the root mean square of all components about their means.
  Array radial_velocities;     ///< Mean of the members' velocities away from the observer, with no periodic images.
  Array means;                 ///< Of `values`.
  Array densest_positions;     ///< Of the linking point of highest density, as `Tree::density` gives it by default.
  Array overdensity_centres;   ///< The member of lowest potential or, without potentials, the densest point.
  Array overdensity_radii;     ///< A column for each density: the outermost radius at which the mean inside equals it.
  Array overdensity_masses;    ///< The mass of all particles inside that radius, members or not.

  // With `members`.
  /// int64: this rank's block of the member list, which ascends by (group, type, id). The list is spread evenly, so a
  /// large group's members may go on over the following ranks. With subhaloes, a group's members go by subhalo and then
  /// by rising energy, and those in no subhalo follow by type and id.
  Array member_ids;
  Array group_indices;           ///< int64: for each point that this rank gave the tree, its group, or -1.
  Array attached_group_indices;  ///< Likewise for its attached particles.
  /// int64, beside `member_ids`: a member's index among the tree's points, or the size of the tree plus its index among
  /// the attached particles. Both are counted through the ranks.
  Array member_indices;

  // With `subhaloes`.
  Array subhalo_counts;   ///< int64: how many subhaloes each group has.
  Array first_subhaloes;  ///< int64: an index among all subhaloes, or -1.
  Array positions;        ///< Of the first subhalo, or else the centre of mass. These are then the overdensity centres.
  Subhaloes subhaloes;

  // Further properties. Radii are measured from the overdensity centres, which come with them.
  Array spins;                    ///< Angular momentum over mass; physical.
  Array spin_parameters;          ///< Bullock's, in each overdensity sphere.
  Array axis_ratios;              ///< b / a and c / a.
  Array axes;                     ///< Nine columns: the unit vectors along a, b and c.
  Array vmax;                     ///< The greatest circular velocity.
  Array vmax_radii;               ///< The physical radius at which it is reached.
  Array concentrations;           ///< Of an NFW profile, for each overdensity sphere.
  Array profiles;                 ///< The mass of all particles, members or not, inside each of the profile radii.
  Array aperture_masses;          ///< The mass of the members inside each aperture.
  Array aperture_masses_by_type;  ///< `type_count` columns for each aperture. Needs types.
};

}  // namespace kith
