#include "ranks.hpp"

#include <algorithm>
#include <list>
#include <map>

namespace kith::python::xla {
namespace {

/// A station that the first call to need it makes. That may wait for other ranks, so it holds no lock but its own.
struct LazyStation {
  std::mutex making;
  Station* station = nullptr;
};

/// Thread ranks that serve one run at a time, so that programs which run at once never meet each other's shards.
struct Team {
  explicit Team(const Shard& first) : shape(first), ranks(first.ranks), stations(first.ranks) {}

  bool suits(const Shard& shard) const {
    return shard.group == shape.group && shard.ranks == shape.ranks && shard.memory == shape.memory;
  }

  Shard shape;
  ThreadRanks ranks;
  std::vector<LazyStation> stations;
  std::int64_t run = 0;
  int present = 0;  ///< No shard leaves a call before all have come to it, so at 0 the team is free.
};

struct Registry {
  std::mutex mutex;
  std::map<void*, LazyStation> ofStreams;
  std::map<std::pair<int, Memory>, LazyStation> ofProcesses;
  std::list<Team> teams;
  std::vector<std::unique_ptr<Station>> stations;
};

/// Never destroyed: at exit, the streams and MPI may be gone.
Registry& registry() {
  static auto* const all = new Registry;
  return *all;
}

Backend backendFor(Memory memory) { return memory == Memory::host ? Backend::cpu : Backend::automatic; }

Station& made(LazyStation& lazy, const ContextOptions& options) {
  const std::scoped_lock making(lazy.making);
  if (lazy.station == nullptr) {
    auto station = std::make_unique<Station>(options);
    const std::scoped_lock lock(registry().mutex);
    lazy.station = registry().stations.emplace_back(std::move(station)).get();
  }
  return *lazy.station;
}

template <class Key>
LazyStation& entryOf(std::map<Key, LazyStation>& entries, const Key& key) {
  const std::scoped_lock lock(registry().mutex);
  return entries[key];
}

Team& join(const Shard& shard) {
  const std::scoped_lock lock(registry().mutex);
  std::list<Team>& teams = registry().teams;
  auto team = std::ranges::find_if(
      teams, [&](const Team& each) { return each.suits(shard) && each.present > 0 && each.run == shard.run; });
  if (team == teams.end()) {
    team = std::ranges::find_if(teams, [&](const Team& each) { return each.suits(shard) && each.present == 0; });
  }
  if (team == teams.end()) team = teams.emplace(teams.end(), shard);
  team->run = shard.run;
  ++team->present;
  return *team;
}

void leave(Team* team) {
  const std::scoped_lock lock(registry().mutex);
  --team->present;
}

}  // namespace

Station& stationOfStream(void* stream) {
  const Memory memory = stream == nullptr ? Memory::host : Memory::device;
  return made(entryOf(registry().ofStreams, stream), {.device = backendFor(memory), .stream = stream});
}

Station& stationOfProcess(int comm, Memory memory) {
  return made(entryOf(registry().ofProcesses, {comm, memory}),
              {.comm = Comm::fromFortran(comm), .device = backendFor(memory)});
}

std::shared_ptr<Station> stationOfShard(const Shard& shard) {
  const std::shared_ptr<Team> team(&join(shard), leave);
  const ContextOptions options{.comm = team->ranks[shard.rank], .device = backendFor(shard.memory)};
  return {team, &made(team->stations.at(shard.rank), options)};
}

void releaseMemory() {
  const std::scoped_lock lock(registry().mutex);
  for (const auto& station : registry().stations) station->releaseMemory();
}

}  // namespace kith::python::xla
