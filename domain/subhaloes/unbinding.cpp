// All candidates are unbound together. A *cycle* finds their potentials, and then takes *steps*, in each of which every
// candidate that is still shedding loses its least bound particles.
#include "domain/subhaloes/unbinding.hpp"

#include <array>

#include "domain/catalogue/fold.hpp"
#include "domain/subhaloes/potentials.hpp"
#include "domain/subhaloes/quotas.hpp"
#include "support/interruption.hpp"

namespace kith::KITH_BACKEND {
namespace {

// SUBFIND's own numbers: a step takes 2% or 5 particles, and a cycle ends once it has taken a fifth.
constexpr i64 kStepsToTakeAll = 50;
constexpr i64 kLeastQuota = 5;
constexpr i64 kCyclesToTakeAll = 5;

/// Potentials are found anew once a candidate has lost one part in so many. Until then its losses are subtracted.
constexpr i64 kPartsUntilStale = 8;

/// The sums that a candidate keeps: its momentum, its mass and its number of particles.
constexpr int kMass = 3;
constexpr int kCount = 4;
constexpr int kSums = 5;

enum class Standing : u32 { waiting, shedding, bound, failed };

struct Candidate {
  double sums[kSums];
  i64 sizeAtCycle;
  i64 sizeAtFresh;  ///< When its potentials were last found anew; 0 before the first time.
  float velocity[3];
  Standing standing;

  KITH_DEVICE i64 size() const { return static_cast<i64>(sums[kCount]); }
  KITH_DEVICE i64 quota() const { return greater(kLeastQuota, size() / kStepsToTakeAll); }

  KITH_DEVICE void add(const double* changes) {
    for (int i = 0; i < kSums; ++i) sums[i] += changes[i];
    for (int axis = 0; axis < 3; ++axis) velocity[axis] = static_cast<float>(sums[axis] / sums[kMass]);
  }

  /// Returns whether its potentials must be found anew.
  KITH_DEVICE bool startCycle() {
    standing = Standing::shedding;
    sizeAtCycle = size();
    const bool stale = sizeAtFresh == 0 || (sizeAtFresh - size()) * kPartsUntilStale > size();
    if (stale) sizeAtFresh = size();
    return stale;
  }

  KITH_DEVICE void endStep(const double* changes, i64 smallest) {
    add(changes);
    const i64 lost = sizeAtCycle - size();
    if (size() < smallest) {
      standing = Standing::failed;
    } else if (changes[kCount] == 0 || lost * kCyclesToTakeAll >= size()) {
      standing = lost > 0 ? Standing::waiting : Standing::bound;
    }
  }
};

/// What a particle adds to its candidate's sums.
struct SumTerm {
  const Body* bodies;
  const Motion* motions;

  KITH_DEVICE double operator()(i64 particle, int column) const {
    const double mass = bodies[particle].mass;
    return column == kCount ? 1 : column == kMass ? mass : mass * motions[particle].velocity[column];
  }
};

/// A `GridSum` that can still be added to when a fold has ended.
struct OpenSum {
  GridSum sum;

  KITH_DEVICE void add(double term) { sum.add(term); }
  KITH_DEVICE void add(const OpenSum& other) { sum.add(other.sum); }
  KITH_HOST_DEVICE GridSum result() const { return sum; }
};

struct Unbinding {
  const Grouping& grouping;
  Buffer<Body> bodies;
  Buffer<Motion> motions;
  i64 smallest;
  Buffer<Candidate> candidates;
  Buffer<u32> held;  ///< The particles that the unfinished candidates had at the start of the cycle.
  Buffer<u8> shed;
  Buffer<float> depths;
  Buffer<float> energies;
};

/// What the candidates of all ranks are doing.
struct Activity {
  bool waiting;
  bool shedding;
  bool sharedShedding;
};

/// Collective.
Activity surveyActivity(const Unbinding& state) {
  const Grouping& grouping = state.grouping;
  const i64 sharedFirst = grouping.continued - 1;
  const i64 sharedLast = grouping.lastHolder > grouping.runtime.comm.rank() ? grouping.seen - 1 : -1;
  const auto flagsOf = [=, candidates = state.candidates.data()] KITH_DEVICE(i64 i) -> u32 {
    if (candidates[i].standing != Standing::shedding) return candidates[i].standing == Standing::waiting ? 1 : 0;
    return i == sharedFirst || i == sharedLast ? 3 : 2;
  };
  std::array<i64, 1> busiest{reduce(grouping.runtime.device, grouping.seen, 0U, flagsOf, Most{})};
  grouping.runtime.comm.vote({busiest});
  return {busiest[0] == 1, busiest[0] >= 2, busiest[0] == 3};
}

template <class Keep>
Buffer<u32> filter(Device& device, const Buffer<u32>& items, Keep keep) {
  return gather(device, items.data(),
                select(device, items.size(), [keep, at = items.data()] KITH_DEVICE(i64 i) { return keep(at[i]); }));
}

/// Collective.
void startCycle(Unbinding& state) {
  Device& device = state.grouping.runtime.device;
  Candidate* const candidates = state.candidates.data();
  const Buffer<u8> afresh = tabulate<u8>(device, state.grouping.seen, [=] KITH_DEVICE(i64 i) {
    return candidates[i].standing == Standing::waiting && candidates[i].startCycle();
  });
  const u32* const groups = state.grouping.groups.data();
  const u8* const shed = state.shed.data();
  const Buffer<u32> sources = filter(device, state.held, [=, anew = afresh.data()] KITH_DEVICE(u32 i) -> bool {
    return candidates[groups[i]].standing == Standing::shedding && shed[i] != anew[groups[i]];
  });
  state.held = filter(device, state.held, [=] KITH_DEVICE(u32 i) -> bool {
    return candidates[groups[i]].standing == Standing::shedding && shed[i] == 0;
  });
  updateDepths(state.grouping, state.bodies.data(), {sources, state.held, afresh.data()}, state.depths.data());
}

/// Finds the energies in the shedding candidates, and returns the particles whose energy is positive.
Buffer<u32> findUnbound(Unbinding& state) {
  return filter(state.grouping.runtime.device, state.held,
                [groups = state.grouping.groups.data(), candidates = state.candidates.data(), shed = state.shed.data(),
                 motions = state.motions.data(), depths = state.depths.data(), energies = state.energies.data()]
                KITH_DEVICE(u32 i) -> bool {
                  const Candidate& candidate = candidates[groups[i]];
                  if (candidate.standing != Standing::shedding || shed[i] != 0) return false;
                  float square = 0;
                  for (int axis = 0; axis < 3; ++axis) {
                    const float velocity = motions[i].velocity[axis] - candidate.velocity[axis];
                    square += velocity * velocity;
                  }
                  const float energy = 0.5F * square + motions[i].internalEnergy - depths[i];
                  // A candidate without mass has no velocity, and binds nothing.
                  energies[i] = energy < infinity<float>() ? energy : infinity<float>();
                  return energies[i] > 0;
                });
}

/// Collective if `sharing`, which says that some shared candidate is shedding.
void takeStep(Unbinding& state, bool sharing) {
  const Grouping& grouping = state.grouping;
  Device& device = grouping.runtime.device;
  const u32* const groups = grouping.groups.data();
  Candidate* const candidates = state.candidates.data();

  // Each candidate's unbound particles, the least bound first.
  Buffer<u32> unbound = findUnbound(state);
  const i64 count = unbound.size();
  Buffer<u64> keys =
      tabulate<u64>(device, count, [=, at = unbound.data(), energies = state.energies.data()] KITH_DEVICE(i64 i) {
        return u64{groups[at[i]]} << kQuotaKeyBits | (~bitCast<u32>(energies[at[i]]) & lowBits(kQuotaKeyBits));
      });
  sortPairs(device, keys, unbound, kQuotaKeyBits + bitWidth(grouping.seen));
  const u64* const key = keys.data();
  Buffer<Quota> quotas = tabulate<Quota>(device, grouping.seen, [=] KITH_DEVICE(i64 candidate) -> Quota {
    if (candidates[candidate].standing != Standing::shedding) return {};
    const auto beginOf = [&](u64 which) {
      return firstWhere(count, [&](i64 i) { return key[i] >> kQuotaKeyBits >= which; });
    };
    const i64 begin = beginOf(candidate);
    const i64 quota = candidates[candidate].quota();
    return {quota, begin, lesser(begin + quota, beginOf(candidate + 1))};
  });
  if (sharing) divideQuotas(grouping, key, quotas);

  const u32* const particles = unbound.data();
  u8* const shed = state.shed.data();
  const Buffer<u32> owners = tabulate<u32>(device, count, [=, quota = quotas.data()] KITH_DEVICE(i64 i) {
    const u32 candidate = key[i] >> kQuotaKeyBits;
    if (i < quota[candidate].end) shed[particles[i]] = 1;
    return candidate;
  });
  auto losses = Buffer<GridSum>::filled(device, grouping.seen * kSums, 0);
  const auto lossOf = [=, term = SumTerm{state.bodies.data(), state.motions.data()}, quota = quotas.data()]
      KITH_DEVICE(i64 i, int column) -> double {
    return i < quota[key[i] >> kQuotaKeyBits].end ? -term(particles[i], column) : 0;
  };
  foldLocally<OpenSum>(device, owners.data(), count, kSums, lossOf, true, losses.data());
  if (sharing) combineRows(grouping, losses.data(), kSums, AddUp{});
  forEach(device, grouping.seen, [=, lost = losses.data(), smallest = state.smallest] KITH_DEVICE(i64 i) {
    if (candidates[i].standing != Standing::shedding) return;
    double changes[kSums];
    for (int column = 0; column < kSums; ++column) changes[column] = lost[i * kSums + column].result();
    candidates[i].endStep(changes, smallest);
  });
}

}  // namespace

Buffer<Bond> unbind(const Grouping& candidates, Buffer<Body> bodies, Buffer<Motion> motions, i64 smallest,
                    i64 firstNumber) {
  Device& device = candidates.runtime.device;
  const i64 count = candidates.count();
  const Buffer<double> sums = foldGroups<GridSum>(candidates, kSums, SumTerm{bodies.data(), motions.data()});
  Unbinding state{candidates, std::move(bodies), std::move(motions), smallest};
  state.candidates = tabulate<Candidate>(device, candidates.seen, [=, sum = sums.data()] KITH_DEVICE(i64 i) {
    Candidate candidate{};
    candidate.add(sum + i * kSums);
    candidate.standing = candidate.size() < smallest ? Standing::failed : Standing::waiting;
    return candidate;
  });
  state.held = sequence(device, count);
  state.shed = Buffer<u8>::filled(device, count, 0);
  state.depths = Buffer<float>(device, count);
  state.energies = Buffer<float>(device, count);

  for (Activity activity = surveyActivity(state); activity.waiting || activity.shedding;
       activity = surveyActivity(state)) {
    if (activity.shedding) {
      takeStep(state, activity.sharedShedding);
    } else {
      Interruptible::throwIfStopped();
      startCycle(state);
    }
  }

  state.bodies = {};
  state.motions = {};
  const Ranges ranges(candidates);
  return tabulate<Bond>(device, count,
                        [=, places = ranges.view, groups = candidates.groups.data(), ended = state.candidates.data(),
                         shed = state.shed.data(), depths = state.depths.data(), energies = state.energies.data()]
                        KITH_DEVICE(i64 i) -> Bond {
                          const Candidate& candidate = ended[groups[i]];
                          if (candidate.standing != Standing::bound || shed[i] != 0) return {};
                          return {firstNumber + places.first(groups[i]), candidate.size(), energies[i], depths[i]};
                        });
}

}  // namespace kith::KITH_BACKEND
