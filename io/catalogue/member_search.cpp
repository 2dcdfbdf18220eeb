#include "io/catalogue/member_search.hpp"

#include <cmath>
#include <filesystem>
#include <limits>
#include <numeric>

#include "io/arrays/delivery.hpp"
#include "io/snapshot/locate.hpp"
#include "io/snapshot/parsing/cells.hpp"

namespace kith::io {
namespace {

namespace fs = std::filesystem;

std::string firstSnapshotFound(const StoredCatalogue& catalogue) {
  const fs::path typed = catalogue.parameters().text("input");
  const fs::path recorded = catalogue.parameters().text("snapshot");
  const fs::path original = recorded.empty() ? typed : recorded;
  std::vector<fs::path> places{sortedSnapshotOf(catalogue), original};
  const fs::path folder = fs::absolute(catalogue.path()).parent_path();
  // A catalogue in a folder lies two levels below where the command ran.
  for (const fs::path& base : {folder, folder.parent_path(), folder.parent_path().parent_path()}) {
    if (!typed.empty()) places.push_back(base / typed);
  }
  if (original.has_filename()) places.push_back(folder / original.filename());
  for (const fs::path& place : places) {
    if (std::error_code ignored; fs::is_regular_file(place, ignored)) return place;
    try {
      if (!place.empty() && !holdsHaloes(locate(place).format)) return place;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is no stem or folder of a snapshot either
    }
  }
  if (original.empty()) refuse(catalogue.path(), "it does not name its snapshot; give that with --snapshot");
  refuse(catalogue.path(), "its snapshot {} is not there; if it has moved, name it with --snapshot", original.string());
}

/// The catalogue's axes and types, as `kith fof` chose them.
OpenOptions axesOf(const StoredCatalogue& catalogue) {
  const std::string columns = catalogue.parameters().text("columns");
  std::vector<std::string_view> names;
  if (!columns.empty()) splitCells(columns, ',', names);
  return {{names.begin(), names.end()}, catalogue.formatVersion() > 1 || catalogue.dimensions() < 3};
}

std::vector<int> memberTypesOf(const StoredCatalogue& catalogue, const Description& snapshot) {
  std::vector<double> listed = catalogue.parameters().numbers("types");
  if (listed.empty()) return snapshot.presentTypes();
  std::ranges::copy(catalogue.parameters().numbers("attach"), std::back_inserter(listed));
  std::vector<int> types;
  for (int type = 0; type < kMaxTypes; ++type) {
    if (std::ranges::count(listed, type) > 0) types.push_back(type);
  }
  return types;
}

/// What shows in the header that the snapshot is another than the catalogue's, or "".
std::string differenceInHeader(const StoredCatalogue& catalogue, const Description& snapshot) {
  const Simulation& run = catalogue.simulation();
  const double time = snapshot.comoving ? snapshot.scale_factor : snapshot.time;
  const bool timeWasGiven = catalogue.parameters().contains("redshift") || (!snapshot.comoving && run.redshift != 0);
  if (!timeWasGiven && std::abs(time - run.time) > 1e-6 * std::abs(time)) {
    return fmt::format("its time is {:.7g}, and the catalogue's is {:.7g}", time, run.time);
  }
  const std::vector<double> counts = catalogue.parameters().numbers("particle_counts");
  for (int type = 0; type < std::min<int>(std::ssize(counts), kMaxTypes); ++type) {
    if (static_cast<double>(snapshot.total({type})) == counts[type]) continue;
    return fmt::format("it has {} particles of type {}, and should have {}", snapshot.total({type}), type,
                       counts[type]);
  }
  if (snapshot.dimensions == catalogue.dimensions()) return "";
  return fmt::format("it has {} dimensions, and should have {}", snapshot.dimensions, catalogue.dimensions());
}

/// Other runs may have the same header and ids. They differ in where the particles are: one member lies at a subhalo's
/// position, and the farthest from a group's centre lies at its extent.
class Landmarks {
 public:
  Landmarks(const StoredCatalogue& catalogue, Listing haloes, std::int64_t halo, std::int64_t group)
      : box_(catalogue.simulation().box), factor_(lengthFactor(catalogue)) {
    const auto valueOf = [&](Listing table, const char* column, std::int64_t row) {
      if (catalogue.find(table, column) == nullptr) return std::vector<double>{};
      return catalogue.values<double>(table, column, {row, 1});
    };
    if (haloes == Listing::subhaloes) position_ = valueOf(haloes, "SubhaloPos", halo);
    if (const std::vector<double> extent = valueOf(Listing::groups, "GroupExtent", group); !extent.empty()) {
      centre_ = valueOf(Listing::groups, "GroupCM", group);
      extent_ = extent[0];
    }
    const auto wraps = [&](double side) { return side > 0 && 2 * extent_ >= side; };
    reachesExtent_ = haloes == Listing::groups && std::ranges::none_of(box_.lengths, wraps);
  }

  template <class Real>
  void add(std::span<Real> member) {
    nearest_ = std::min(nearest_, distance(member, position_));
    farthest_ = std::max(farthest_, distance(member, centre_));
    for (const double coordinate : member) largest_ = std::max(largest_, std::abs(coordinate * factor_));
  }

  /// Collective.
  bool fit(comm::Communicator& world) const {
    std::array all{-nearest_, farthest_, largest_};
    world.allReduce(all, comm::Reduction::max);
    const double rounding = 1e-6 * std::max(all[2], std::ranges::max(box_.lengths));
    if (-all[0] > rounding) return false;
    return centre_.empty() || (all[1] <= extent_ + rounding && (!reachesExtent_ || all[1] >= extent_ - rounding));
  }

 private:
  template <class Real>
  double distance(std::span<Real> member, const std::vector<double>& point) const {
    double square = 0;
    for (std::size_t axis = 0; axis < std::min(member.size(), point.size()); ++axis) {
      const double step = member[axis] * factor_ - point[axis];
      const double side = box_.lengths.at(axis);
      square += std::pow(side > 0 ? std::remainder(step, side) : step, 2);
    }
    return std::sqrt(square);
  }

  Box box_;
  double factor_;
  std::vector<double> position_;
  std::vector<double> centre_;
  double extent_ = 0;
  bool reachesExtent_ = false;
  double nearest_ = std::numeric_limits<double>::infinity();
  double farthest_ = 0;
  double largest_ = 0;
};

/// An *index* counts the particles of the types that can be members, as /Particles/GroupIndex does.
class MemberSearch {
 public:
  MemberSearch(comm::Communicator& world, const StoredCatalogue& catalogue, Listing haloes, std::int64_t halo,
               const Snapshot& snapshot)
      : world_(world),
        catalogue_(catalogue),
        haloes_(haloes),
        halo_(halo),
        group_(haloes == Listing::groups ? halo : catalogue.groupsOf({halo, 1})[0]),
        length_(catalogue.values<std::int64_t>(haloes, columnOf(haloes, "Len"), {halo, 1})[0]),
        snapshot_(snapshot),
        types_(memberTypesOf(catalogue, snapshot.description())),
        idField_(catalogue.parameters().text("ids")) {
    if (catalogue.hasMembers()) readMembers();
  }

  Array run() const {
    if (const std::vector<Rows> ranges = rangesIfSorted(); !ranges.empty()) {
      // Once the particles are sorted, nothing is left of ids that were their indices.
      const Finding found = scan(ranges, catalogue_.hasMembers() && idField_ != kNoIds ? Test::id : Test::none);
      if (found.total == length_ && found.fits) return rowsOf(found);
    }
    catalogue_.requireMembers();
    const Rows all{0, snapshot_.description().total(types_)};
    Finding found = scan({all}, Test::id);
    if (found.total > length_ && catalogue_.count(Listing::particles) == all.count) {
      if (Finding fewer = scan({all}, Test::id_and_group); fewer.total == length_) found = std::move(fewer);
    }
    const std::string name = fmt::format("{} {}", nounOf(haloes_), halo_);
    require(found.total <= length_, "{} has {} particles with the ids of the {} members of {}, so those are not known",
            snapshot_.description().files[0], found.total, length_, name);
    if (found.total < length_)
      refuseSnapshot(fmt::format("it has {} of the {} members of {}", found.total, length_, name));
    if (!found.fits) refuseSnapshot(fmt::format("the members of {} are elsewhere in it", name));
    return rowsOf(found);
  }

  [[noreturn]] void refuseSnapshot(const std::string& reason) const {
    refuse(snapshot_.description().files[0], "not the snapshot of {}: {}", catalogue_.path(), reason);
  }

 private:
  static constexpr std::string_view kNoIds = "none";
  static constexpr std::int64_t kAbsent = -1;

  /// What makes a particle a member.
  enum class Test { none, id, id_and_group };

  struct Member {
    std::int64_t key;    ///< Its id or its index.
    std::int64_t place;  ///< Among the halo's members.
  };

  struct Finding {
    std::vector<Member> members;  ///< By index.
    std::int64_t total = 0;
    bool fits = false;
  };

  void readMembers() {
    const Rows listed = catalogue_.memberRows(haloes_, {halo_, 1})[0];
    const Rows share = shareOf(listed.count, world_);
    std::int64_t place = share.first;
    for (const std::int64_t id :
         catalogue_.values<std::int64_t>(Listing::members, "ID", {listed.first + place, share.count})) {
      byId_.push_back({id, place++});
    }
    byId_ = deliver(world_, byId_, [&](const Member& member) { return meetingRank(member.key, world_); });
    std::ranges::stable_sort(byId_, {}, &Member::key);
  }

  /// The indices that the members have if the snapshot is in the catalogue's order. Format 1 only seems to know them.
  std::vector<Rows> rangesIfSorted() const {
    const std::string offsetColumn = columnOf(haloes_, "OffsetType");
    if (catalogue_.formatVersion() == 1 || catalogue_.find(haloes_, offsetColumn) == nullptr) return {};
    if (catalogue_.formatVersion() == 0 && !catalogue_.hasMembers()) return {};
    const auto offsets = catalogue_.values<std::int64_t>(haloes_, offsetColumn, {halo_, 1});
    const auto lengths = catalogue_.values<std::int64_t>(haloes_, columnOf(haloes_, "LenType"), {halo_, 1});
    std::vector<Rows> ranges;
    Rows ofType;
    for (const int type : types_) {
      ofType = {ofType.end(), snapshot_.description().total({type})};
      if (type >= std::ssize(offsets) || type >= std::ssize(lengths)) break;
      ranges.push_back(ofType.overlap(
          {ofType.first + std::min(offsets[type], ofType.count), std::min(lengths[type], ofType.count)}));
    }
    return ranges;
  }

  std::vector<std::int64_t> idsIn(Rows block, Rows share) const {
    const bool standard = idField_.empty();
    ReadOptions options{.types = types_, .positions = false, .ids = standard, .rows = block};
    if (!standard && idField_ != kNoIds) options.extras = {idField_};
    const Particles particles = snapshot_.read(options);
    const Array ids = standard ? particles.ids : idField_ == kNoIds ? numbered(share) : particles.extras[0];
    return visitValues(ids, [](auto values) { return std::vector<std::int64_t>(values.begin(), values.end()); });
  }

  /// The place of each particle in this rank's share of a block, or `kAbsent`.
  std::vector<std::int64_t> placesIn(Rows block, Rows share, Test test) const {
    const std::vector<std::int64_t> ids = idsIn(block, share);
    const Delivery plan = planDelivery(world_, ids, [&](std::int64_t id) { return meetingRank(id, world_); });
    std::vector<std::int64_t> places = plan.send(ids);
    for (std::int64_t& asked : places) {
      const auto member = std::ranges::lower_bound(byId_, asked, {}, &Member::key);
      asked = member != byId_.end() && member->key == asked ? member->place : kAbsent;
    }
    places = plan.answer(places);
    if (test == Test::id_and_group) {
      const auto groups = catalogue_.values<std::int64_t>(Listing::particles, "GroupIndex", share);
      for (std::int64_t i = 0; i < share.count; ++i) places[i] = groups[i] == group_ ? places[i] : kAbsent;
    }
    return places;
  }

  Finding scan(const std::vector<Rows>& ranges, Test test) const {
    const std::int64_t blockRows = std::int64_t{world_.size()} << 20U;
    Finding found;
    Landmarks landmarks(catalogue_, haloes_, halo_, group_);
    std::int64_t scanned = 0;
    for (const Rows range : ranges) {
      for (std::int64_t first = range.first; first < range.end(); first += blockRows) {
        const Rows block = range.overlap({first, blockRows});
        Rows share = shareOf(block.count, world_);
        std::vector<std::int64_t> places(share.count);
        std::iota(places.begin(), places.end(), std::exchange(scanned, scanned + block.count) + share.first);
        share.first += first;
        if (test != Test::none) places = placesIn(block, share, test);
        if (!world_.any(std::ranges::count(places, kAbsent) < share.count)) continue;

        const Array positions = snapshot_.read({.types = types_, .rows = block}).positions;
        visitReals(positions, [&](auto coordinates) {
          for (std::int64_t i = 0; i < share.count; ++i) {
            if (places[i] == kAbsent) continue;
            found.members.push_back({share.first + i, places[i]});
            landmarks.add(coordinates.subspan(i * positions.columns(), positions.columns()));
          }
        });
      }
    }
    found.total = world_.sum(std::ssize(found.members));
    found.fits = landmarks.fit(world_);
    return found;
  }

  std::int64_t rowOf(std::int64_t index) const {
    for (std::int64_t row = 0; const int type : snapshot_.description().presentTypes()) {
      const std::int64_t count = snapshot_.description().total({type});
      if (isChosen(type, types_) && std::exchange(index, index - count) < count) return row + index + count;
      row += count;
    }
    return kAbsent;
  }

  Array rowsOf(const Finding& found) const {
    std::vector<Member> members =
        deliver(world_, found.members, [&](const Member& member) { return ownerOf(member.place, length_, world_); });
    std::ranges::sort(members, {}, [](const Member& member) { return std::pair(member.place, member.key); });
    Array rows = hostArray(std::ssize(members), 1, Scalar::int64);
    std::ranges::transform(members, rows.as<std::int64_t>().begin(), [&](const Member& one) { return rowOf(one.key); });
    return rows;
  }

  comm::Communicator& world_;
  const StoredCatalogue& catalogue_;
  Listing haloes_;
  std::int64_t halo_;
  std::int64_t group_;
  std::int64_t length_;
  const Snapshot& snapshot_;
  std::vector<int> types_;
  std::string idField_;       ///< As --ids chose it.
  std::vector<Member> byId_;  ///< Each on the `meetingRank` of its id.
};

}  // namespace

std::string sortedSnapshotOf(const StoredCatalogue& catalogue) {
  const std::string name = catalogue.parameters().text("sorted_snapshot");
  return name.empty() ? "" : (fs::path(catalogue.path()).parent_path() / name).string();
}

std::string findSnapshot(comm::Communicator& world, const StoredCatalogue& catalogue) {
  return world.guard([&] { return world.broadcast(world.rank() == 0 ? firstSnapshotFound(catalogue) : "", 0); });
}

double lengthFactor(const StoredCatalogue& catalogue) { return catalogue.parameters().number("hubble").value_or(1); }

Array findMembers(comm::Communicator& world, const StoredCatalogue& catalogue, Listing haloes, std::int64_t halo,
                  const std::string& snapshot) {
  return world.guard([&] {
    const Snapshot particles(world, snapshot, axesOf(catalogue));
    const MemberSearch search(world, catalogue, haloes, halo, particles);
    if (const std::string difference = differenceInHeader(catalogue, particles.description()); !difference.empty()) {
      search.refuseSnapshot(difference);
    }
    return search.run();
  });
}

}  // namespace kith::io
