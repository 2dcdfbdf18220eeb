#include "tests/api/subhalo_reference.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace kith::test {
namespace {

double softenedInverse(double r, double softening) {
  const double s = 2.8 * softening;
  const double u = r / s;
  if (u >= 1) return 1 / r;
  const auto to = [u](int power) { return std::pow(u, power); };
  if (u < 0.5) return (14. / 5 - 16. / 3 * to(2) + 48. / 5 * to(4) - 32. / 5 * to(5)) / s;
  return (16. / 5 - 1 / (15 * u) - 32. / 3 * to(2) + 16 * to(3) - 48. / 5 * to(4) + 32. / 15 * to(5)) / s;
}

class Finder {
 public:
  Finder(const std::vector<Particle>& particles, double box, const CatalogueOptions& options)
      : particles_(particles), box_(box), options_(options), smallest_(options.link_neighbours) {}

  /// Inner ones come before those that enclose them.
  std::vector<Integers> sweep(Integers group) const {
    std::map<std::int64_t, double> densities;
    for (const std::int64_t i : group) densities[i] = densityAt(i);
    std::ranges::stable_sort(group, std::greater{}, [&](std::int64_t i) { return densities[i]; });
    std::vector<Integers> branches;  // those with denser peaks first
    std::map<std::int64_t, std::size_t> branchOf;
    std::vector<Integers> candidates;
    for (const std::int64_t i : group) {
      Integers nearest = group;
      std::ranges::partial_sort(nearest, nearest.begin() + std::min(smallest_, std::ssize(group)), {},
                                [&](std::int64_t j) { return distance(i, j); });
      nearest.resize(std::min(smallest_, std::ssize(group)));
      std::erase_if(nearest, [&](std::int64_t j) { return !branchOf.contains(j); });
      std::set<std::size_t> reached;
      for (std::size_t edge = 0; edge < 2 && edge < nearest.size(); ++edge) reached.insert(branchOf[nearest[edge]]);
      if (reached.empty()) {
        reached.insert(branches.size());
        branches.emplace_back();
      }
      Integers& denser = branches[*reached.begin()];
      if (reached.size() == 2) {
        const Integers other = std::move(branches[*reached.rbegin()]);
        const Integers& swallowed = other.size() > denser.size() ? denser : other;
        if (std::ssize(swallowed) >= smallest_) candidates.push_back(swallowed);
        for (const std::int64_t j : other) branchOf[denser.emplace_back(j)] = *reached.begin();
      }
      branchOf[denser.emplace_back(i)] = *reached.begin();
    }
    return candidates;
  }

  /// No members if it fails.
  Subhalo unbind(Integers held) const {
    while (std::ssize(held) >= smallest_) {
      const std::map<std::int64_t, double> potentials = potentialsOf(held);
      const std::int64_t atStart = std::ssize(held);
      for (std::int64_t removed = 1;
           removed > 0 && std::ssize(held) >= smallest_ && 5 * (atStart - std::ssize(held)) < std::ssize(held);) {
        std::map<std::int64_t, double> energies = energiesOf(held, potentials);
        std::ranges::sort(held, {}, [&](std::int64_t i) { return energies[i]; });
        const std::int64_t most = std::max<std::int64_t>(5, std::ssize(held) / 50);
        for (removed = 0; removed < most && !held.empty() && energies[held.back()] > 0; ++removed) held.pop_back();
      }
      if (std::ssize(held) < atStart) continue;
      const std::int64_t deepest = std::ranges::min(held, {}, [&](std::int64_t i) { return potentials.at(i); });
      return {.members = held, .position = particles_[deepest].position};
    }
    return {};
  }

 private:
  double offset(std::int64_t from, std::int64_t to, int axis) const {
    const double direct = particles_[to].position[axis] - particles_[from].position[axis];
    return direct > box_ / 2 ? direct - box_ : direct < -box_ / 2 ? direct + box_ : direct;
  }

  double distance(std::int64_t i, std::int64_t j) const {
    double square = 0;
    for (int axis = 0; axis < 3; ++axis) square += offset(i, j, axis) * offset(i, j, axis);
    return std::sqrt(square);
  }

  /// Up to a constant factor.
  double densityAt(std::int64_t i) const {
    Reals linking;
    for (std::int64_t j = 0; j < std::ssize(particles_); ++j) {
      if (particles_[j].type == 1) linking.push_back(distance(i, j));
    }
    const auto kth = linking.begin() + std::min(options_.density_neighbours, std::ssize(linking)) - 1;
    std::ranges::nth_element(linking, kth);
    double sum = 0;
    for (std::int64_t j = 0; j < std::ssize(particles_); ++j) {
      const double u = distance(i, j) / *kth;
      if (u < 1) sum += particles_[j].mass * (u < 0.5 ? 1 - 6 * u * u + 6 * u * u * u : 2 * std::pow(1 - u, 3));
    }
    return sum / std::pow(*kth, 3);
  }

  std::map<std::int64_t, double> potentialsOf(const Integers& held) const {
    std::map<std::int64_t, double> potentials;
    for (const std::int64_t i : held) {
      double sum = 0;
      for (const std::int64_t j : held) {
        const double softening = std::max(particles_[i].softening, particles_[j].softening);
        if (j != i) sum += particles_[j].mass * softenedInverse(distance(i, j), softening);
      }
      potentials[i] = -options_.gravitational_constant / options_.scale_factor * sum;
    }
    return potentials;
  }

  std::map<std::int64_t, double> energiesOf(const Integers& held,
                                            const std::map<std::int64_t, double>& potentials) const {
    double mass = 0;
    Vector centre{};
    Vector velocity{};
    for (const std::int64_t i : held) {
      mass += particles_[i].mass;
      for (int axis = 0; axis < 3; ++axis) {
        centre[axis] += particles_[i].mass * offset(held.front(), i, axis);
        velocity[axis] += particles_[i].mass * particles_[i].velocity[axis];
      }
    }
    std::map<std::int64_t, double> energies;
    for (const std::int64_t i : held) {
      energies[i] = potentials.at(i) + particles_[i].internal_energy;
      for (int axis = 0; axis < 3; ++axis) {
        const double peculiar = options_.velocity_factor * (particles_[i].velocity[axis] - velocity[axis] / mass);
        const double flow =
            options_.scale_factor * options_.hubble_rate * (offset(held.front(), i, axis) - centre[axis] / mass);
        energies[i] += (peculiar + flow) * (peculiar + flow) / 2;
      }
    }
    return energies;
  }

  const std::vector<Particle>& particles_;
  double box_;
  const CatalogueOptions& options_;
  std::int64_t smallest_;
};

std::vector<Integers> givenCandidates(const std::vector<Particle>& particles, const Integers& group) {
  std::map<std::pair<std::size_t, std::int64_t>, Integers> byLabel;
  for (const std::int64_t i : group) {
    for (std::size_t column = 0; column < particles[i].candidates.size(); ++column) {
      if (particles[i].candidates[column] >= 0) byLabel[{column, particles[i].candidates[column]}].push_back(i);
    }
  }
  std::vector<Integers> candidates;
  candidates.reserve(byLabel.size());
  for (const auto& [label, members] : byLabel) candidates.push_back(members);
  return candidates;
}

}  // namespace

std::vector<Subhalo> referenceSubhaloes(const std::vector<Particle>& particles, double box, const Integers& group,
                                        const CatalogueOptions& options) {
  const Finder finder(particles, box, options);
  std::vector<Integers> candidates =
      particles.front().candidates.empty() ? finder.sweep(group) : givenCandidates(particles, group);
  candidates.push_back(group);

  std::set<std::int64_t> owned;
  std::vector<Subhalo> found;
  std::vector<Integers> survivors;
  for (const Integers& candidate : candidates) {
    Integers free = candidate;
    std::erase_if(free, [&](std::int64_t i) { return owned.contains(i); });
    const Subhalo subhalo = finder.unbind(free);
    if (subhalo.members.empty()) continue;
    owned.insert(subhalo.members.begin(), subhalo.members.end());
    found.push_back(subhalo);
    survivors.push_back(candidate);
  }

  for (Subhalo& subhalo : found) {
    subhalo.rank = std::ranges::count_if(found, [&](const Subhalo& other) {
      return other.members.size() > subhalo.members.size() ||
             (other.members.size() == subhalo.members.size() && &other < &subhalo);
    });
  }
  for (std::size_t inner = 0; inner < found.size(); ++inner) {
    for (std::size_t outer = found.size(); --outer > inner;) {
      if (std::ranges::count(survivors[outer], found[inner].members.front()) > 0)
        found[inner].parent_rank = found[outer].rank;
    }
  }
  std::ranges::sort(found, {}, &Subhalo::rank);
  return found;
}

}  // namespace kith::test
