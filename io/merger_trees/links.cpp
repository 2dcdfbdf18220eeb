#include "io/merger_trees/links.hpp"

#include <numeric>

#include "io/merger_trees/votes.hpp"

namespace kith::io {
namespace {

/// What follows from each halo of one snapshot choosing one of another. Each list is this rank's share.
struct Chains {
  std::vector<std::int64_t> next;      ///< For each that chose: the next with the same choice.
  std::vector<std::int64_t> first;     ///< For each of the others: the first that chose it,
  std::vector<std::int64_t> heaviest;  ///< and the one with the greatest weight; of equals, the first.
};

/// `weights` are those of the choosers, or empty.
Chains chain(comm::Communicator& world, std::int64_t choosers, const std::vector<std::int64_t>& choices,
             std::int64_t others, const std::vector<std::int64_t>& weights = {}) {
  struct Choice {
    std::int64_t chosen, chooser, weight;
  };
  const std::int64_t start = shareOf(choosers, world).first;
  std::vector<Choice> made;
  for (std::int64_t i = 0; i < std::ssize(choices); ++i) {
    if (choices[i] != kNone) made.push_back({choices[i], start + i, weights.empty() ? 0 : weights[i]});
  }
  made = deliver(world, made, [&](const Choice& choice) { return meetingRank(choice.chosen, world); });
  std::ranges::sort(made, {}, [](const Choice& choice) { return std::pair(choice.chosen, choice.chooser); });

  std::vector<Pair> next;
  std::vector<Pair> first;
  std::vector<Pair> heaviest;
  for (auto head = made.begin(); head != made.end();) {
    const auto end = std::ranges::upper_bound(head, made.end(), head->chosen, {}, &Choice::chosen);
    first.push_back({head->chosen, head->chooser});
    heaviest.push_back({head->chosen, std::ranges::max_element(head, end, {}, &Choice::weight)->chooser});
    while (++head != end) next.push_back({head[-1].chooser, head->chooser});
  }
  return {scatter(world, next, choosers), scatter(world, first, others), scatter(world, heaviest, others)};
}

/// This rank's share of one snapshot's links, with those inside groups filled in. A group's subhaloes are consecutive.
std::vector<Links> linkWithinGroups(comm::Communicator& world, const StoredCatalogue& catalogue, Listing haloes) {
  const std::int64_t total = catalogue.count(haloes);
  const Rows share = shareOf(total, world);
  const Rows seen = Rows{0, total}.overlap({share.first - 1, share.count + 2});
  std::vector<std::int64_t> groups(seen.count);
  std::iota(groups.begin(), groups.end(), seen.first);
  if (haloes == Listing::subhaloes) groups = catalogue.groupsOf(seen);
  const auto groupOf = [&](std::int64_t halo) { return halo >= 0 && halo < total ? groups[halo - seen.first] : kNone; };

  std::vector<Links> links(share.count);
  std::int64_t head = kNone;
  for (std::int64_t halo = share.first; halo < share.end(); ++halo) {
    if (groupOf(halo - 1) != groupOf(halo)) head = halo;
    links[halo - share.first] = {.first_in_group = head,
                                 .next_in_group = groupOf(halo + 1) == groupOf(halo) ? halo + 1 : kNone,
                                 .group = groupOf(halo)};
  }
  const std::vector<std::int64_t> lastHeads = world.allGather<std::int64_t>({&head, 1});
  const std::int64_t inherited =
      std::reduce(lastHeads.begin(), lastHeads.begin() + world.rank(), kNone, std::ranges::max);
  for (Links& own : links) own.first_in_group = std::max(own.first_in_group, inherited);
  return links;
}

/// One snapshot while it is being linked.
struct Stage {
  int snapshot = 0;
  Voters voters;
  std::vector<Links> links;
  std::vector<std::int64_t> branches;  ///< The summed lengths along each halo's main branch.

  void set(std::int64_t Links::* pointer, const std::vector<std::int64_t>& values) {
    for (std::size_t i = 0; i < links.size(); ++i) links[i].*pointer = values[i];
  }
};

/// Returns how many of the earlier haloes pass most of their votes to one descendant.
std::int64_t linkPair(comm::Communicator& world, Stage& earlier, Stage& later) {
  const std::int64_t earlierCount = earlier.voters.total_haloes;
  const std::int64_t laterCount = later.voters.total_haloes;
  const Election forward = elect(world, earlier.voters, later.voters);
  const Chains progenitors = chain(world, earlierCount, forward.winners, laterCount, earlier.branches);
  earlier.set(&Links::descendant, forward.winners);
  earlier.set(&Links::next_progenitor, progenitors.next);
  later.set(&Links::first_progenitor, progenitors.first);
  later.set(&Links::main_progenitor, progenitors.heaviest);
  const std::vector<std::int64_t> inherited = lookUp<std::int64_t>(world, earlier.branches, progenitors.heaviest, 0);
  for (std::size_t i = 0; i < inherited.size(); ++i) later.branches[i] += inherited[i];

  const Election backward = elect(world, later.voters, earlier.voters);
  const Chains descendants = chain(world, laterCount, backward.winners, earlierCount);
  later.set(&Links::progenitor, backward.winners);
  later.set(&Links::next_descendant, descendants.next);
  earlier.set(&Links::first_descendant, descendants.first);
  return forward.majorities;
}

/// Runs of one box at two resolutions have the same header, and share ids. A run may lose a few particles.
std::string doubtAboutResolution(const StoredCatalogue& earlier, const StoredCatalogue& later) {
  const auto darkMatterOf = [](const StoredCatalogue& catalogue) {
    const std::vector<double> counts = catalogue.parameters().numbers("particle_counts");
    return counts.size() > kDarkMatter ? counts[kDarkMatter] : 0;
  };
  const auto [fewer, more] = std::ranges::minmax({darkMatterOf(earlier), darkMatterOf(later)});
  if (fewer == 0 || fewer >= 0.9 * more) return "";
  return fmt::format("{} and {} seem to be of different runs: they have {} and {} dark matter particles",
                     earlier.path(), later.path(), darkMatterOf(earlier), darkMatterOf(later));
}

/// Runs with other initial conditions have the same headers and ids. They show in that haloes do not last: within a run
/// nearly all do. Few haloes prove nothing, unless the ids are in doubt anyway, and nor do haloes that die out.
std::string doubtAboutRun(const Series& series, int snapshot, std::int64_t lasting) {
  constexpr std::int64_t kEnoughHaloes = 32;
  const StoredCatalogue& earlier = series[snapshot];
  const StoredCatalogue& later = series[snapshot + 1];
  const std::int64_t count = series.count(snapshot);
  const bool dyingOut = 4 * later.count(Listing::members) < 3 * earlier.count(Listing::members);
  if (2 * lasting >= count || dyingOut || (count < kEnoughHaloes && !earlier.idsAreRows())) return "";
  return fmt::format(
      "{} and {} seem {}: only {} of the first's {} haloes pass most of their particles to one of the second's",
      earlier.path(), later.path(),
      earlier.idsAreRows() ? "to have their particles, which have no ids, in different orders"
                           : "to be of different runs, or to have ids that are not the particles' own",
      lasting, count);
}

void plantIn(Forest& forest, const Series& series, const Stage& stage, std::int64_t firstHalo) {
  const std::int64_t firstNode = series.firstNode(stage.snapshot) + firstHalo;
  std::vector<Pair> edges;
  std::vector<Pair> marks;
  for (std::int64_t i = 0; i < std::ssize(stage.links); ++i) {
    const Links& links = stage.links[i];
    for (const auto& [halo, step] :
         {std::pair{links.descendant, 1}, {links.progenitor, -1}, {links.next_in_group, 0}}) {
      if (halo != kNone) edges.push_back({firstNode + i, series.firstNode(stage.snapshot + step) + halo});
    }
    if (!stage.voters.most_bound_ids.empty()) marks.push_back({stage.voters.most_bound_ids[i], firstNode + i});
  }
  forest.join(edges);
  forest.mark(marks);
}

}  // namespace

std::vector<std::string> linkSnapshots(comm::Communicator& world, const Series& series,
                                       const MergerTreeOptions& options, Spool<Links>& links, Forest& forest) {
  std::vector<std::string> notices;
  const auto open = [&](int snapshot) {
    Stage stage{snapshot, readVoters(world, series[snapshot], series.haloes()),
                linkWithinGroups(world, series[snapshot], series.haloes())};
    stage.branches = stage.voters.lengths;
    notices.insert(notices.end(), stage.voters.notices.begin(), stage.voters.notices.end());
    return stage;
  };
  const auto close = [&](const Stage& stage) {
    links.add(stage.snapshot, stage.links);
    plantIn(forest, series, stage, shareOf(stage.voters.total_haloes, world).first);
    if (options.on_progress) options.on_progress(static_cast<double>(stage.snapshot + 1) / series.size());
  };
  const auto judge = [&](const std::string& doubt) {
    if (doubt.empty()) return;
    require(options.same_run, "{}; --same-run links them anyway", doubt);
    notices.push_back(doubt);
  };

  for (int snapshot = 1; snapshot < series.size(); ++snapshot) {
    judge(doubtAboutResolution(series[snapshot - 1], series[snapshot]));
  }
  Stage earlier = open(0);
  for (int snapshot = 1; snapshot < series.size(); ++snapshot) {
    Stage later = open(snapshot);
    judge(doubtAboutRun(series, snapshot - 1, linkPair(world, earlier, later)));
    close(earlier);
    earlier = std::move(later);
  }
  close(earlier);
  return notices;
}

}  // namespace kith::io
