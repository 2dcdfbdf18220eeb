// A sweep forward in time takes each snapshot's nodes out of the graph. Each is left pointing at a later node of its
// tree, or at the tree's first, and the later nodes that it connected are joined directly. A sweep back then numbers
// the trees at their first nodes, and hands the numbers down the pointers.
#include "io/merger_trees/forest.hpp"

#include <numeric>

#include "io/merger_trees/components.hpp"

namespace kith::io {

Forest::Forest(comm::Communicator& world, const Series& series, const std::string& scratch)
    : world_(world),
      series_(series),
      marks_(scratch),
      edges_(scratch),
      siblings_(scratch),
      questions_(scratch),
      answers_(scratch),
      places_(scratch) {}

void Forest::join(const std::vector<Pair>& edges) {
  edges_.addEach(edges, [&](const Pair& edge) { return series_.snapshotOf(std::max(edge.key, edge.value)); });
}

void Forest::mark(const std::vector<Pair>& marks) {
  const std::int64_t ranks = world_.size();
  const auto placeOf = [&](const Pair& mark) { return scatteredPlace(mark.key, ranks * series_.size()); };
  marks_.addEach(deliver(world_, marks, [&](const Pair& mark) { return static_cast<int>(placeOf(mark) % ranks); }),
                 [&](const Pair& mark) { return placeOf(mark) / ranks; });
}

void Forest::grow() {
  joinEqualMarks();
  for (int snapshot = 0; snapshot < series_.size(); ++snapshot) contract(snapshot);
  for (int snapshot = series_.size() - 1; snapshot >= 0; --snapshot) takePlaces(snapshot, findTrees(snapshot));
  layEndToEnd();
}

void Forest::joinEqualMarks() {
  for (int part = 0; part < series_.size(); ++part) {
    std::vector<Pair> marks = marks_.read(part);
    std::ranges::sort(marks);
    std::vector<Pair> edges;
    for (std::size_t i = 1; i < marks.size(); ++i) {
      if (marks[i - 1].key == marks[i].key) edges.push_back({marks[i - 1].value, marks[i].value});
    }
    join(edges);
  }
}

void Forest::contract(int snapshot) {
  const auto isLater = [&](std::int64_t node) { return node < series_.firstNode(snapshot); };
  const std::vector<Pair> labels = labelComponents(world_, edges_.read(snapshot));

  // A node points at the nearest later one. If it took its label, a late snapshot could get questions from all others.
  std::vector<Pair> nearness;
  nearness.reserve(labels.size());
  for (const auto& [node, label] : labels) nearness.push_back({label, isLater(node) ? -node : 0});
  const std::vector<std::int64_t> nearest = leastByKey(world_, nearness);

  std::vector<Pair> edges;
  std::vector<Pair> questions;
  std::vector<Pair> siblings;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto [node, label] = labels[i];
    if (node == label) continue;
    if (isLater(node)) {
      edges.push_back({node, label});
    } else if (isLater(label)) {
      questions.push_back({node, -nearest[i]});
    } else {
      siblings.push_back({node, label});
    }
  }
  join(edges);
  questions_.addEach(questions, [&](const Pair& question) { return series_.snapshotOf(question.value); });
  siblings_.add(snapshot, siblings);
}

/// The tree of each of this rank's haloes. The later snapshots must be done.
std::vector<std::int64_t> Forest::findTrees(int snapshot) {
  const std::int64_t count = series_.count(snapshot);
  const std::int64_t firstNode = series_.firstNode(snapshot);
  const auto byHalo = [&](std::vector<Pair> byNode) {
    for (Pair& pair : byNode) pair.key -= firstNode;
    return scatter(world_, byNode, count);
  };
  std::vector<std::int64_t> trees = byHalo(answers_.read(snapshot));
  const auto treesOf = [&](std::vector<std::int64_t> nodes) {
    for (std::int64_t& node : nodes) node -= node == kNone ? 0 : firstNode;
    return lookUp(world_, trees, nodes);
  };

  const std::vector<std::int64_t> siblings = byHalo(siblings_.read(snapshot));
  std::vector<std::size_t> roots;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    if (trees[i] == kNone && siblings[i] == kNone) roots.push_back(i);
  }
  const std::vector<std::int64_t> starts = world_.offsets(std::ssize(roots));
  for (std::int64_t tree = treeCount_ + starts[world_.rank()]; const std::size_t root : roots) trees[root] = tree++;
  treeCount_ += starts.back();
  const std::vector<std::int64_t> shared = treesOf(siblings);
  for (std::size_t i = 0; i < trees.size(); ++i) trees[i] = std::max(trees[i], shared[i]);

  std::vector<Pair> questions = questions_.read(snapshot);
  std::vector<std::int64_t> asked(questions.size());
  std::ranges::transform(questions, asked.begin(), &Pair::value);
  asked = treesOf(std::move(asked));
  for (std::size_t i = 0; i < questions.size(); ++i) questions[i].value = asked[i];
  answers_.addEach(questions, [&](const Pair& answer) { return series_.snapshotOf(answer.key); });
  return trees;
}

/// Each rank reserves room at the end of a tree for its nodes. Requests arrive in the order of the ranks, as nodes go.
void Forest::takePlaces(int snapshot, const std::vector<std::int64_t>& trees) {
  std::vector<Pair> requests;
  for (const std::int64_t tree : distinctRows(trees)) requests.push_back({tree, 0});
  const auto requestOf = [&](std::int64_t tree) {
    return std::ranges::lower_bound(requests, tree, {}, &Pair::key) - requests.begin();
  };
  for (const std::int64_t tree : trees) ++requests[requestOf(tree)].value;

  const int ranks = world_.size();
  const Delivery plan =
      planDelivery(world_, requests, [&](const Pair& one) { return static_cast<int>(one.key % ranks); });
  dealtLengths_.resize(shareOf(treeCount_, world_).count);
  std::vector<std::int64_t> next;
  for (const auto& [tree, nodes] : plan.send(requests)) {
    std::int64_t& length = dealtLengths_[tree / ranks];
    next.push_back(std::exchange(length, length + nodes));
  }
  next = plan.answer(next);

  std::vector<Place> places(trees.size());
  for (std::size_t i = 0; i < trees.size(); ++i) places[i] = {trees[i], next[requestOf(trees[i])]++};
  places_.add(snapshot, places);
}

std::int64_t Forest::dealtRowOf(std::int64_t tree) const {
  const int ranks = world_.size();
  return shareOf(treeCount_, static_cast<int>(tree % ranks), ranks).first + tree / ranks;
}

void Forest::layEndToEnd() {
  const Rows share = shareOf(treeCount_, world_);
  std::vector<Pair> pairs(share.count);
  for (std::int64_t i = 0; i < share.count; ++i) pairs[i] = {i * world_.size() + world_.rank(), dealtLengths_[i]};
  lengths_ = scatter(world_, pairs, treeCount_);

  starts_.resize(share.count);
  const std::int64_t before = world_.offsets(std::reduce(lengths_.begin(), lengths_.end()))[world_.rank()];
  std::exclusive_scan(lengths_.begin(), lengths_.end(), starts_.begin(), before);
  for (std::int64_t i = 0; i < share.count; ++i) pairs[i] = {dealtRowOf(share.first + i), starts_[i]};
  dealtStarts_ = scatter(world_, pairs, treeCount_);
}

std::vector<std::int64_t> Forest::rowsOf(const std::vector<Place>& places) const {
  std::vector<std::int64_t> rows(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) rows[i] = dealtRowOf(places[i].tree);
  rows = lookUp(world_, dealtStarts_, rows);
  for (std::size_t i = 0; i < places.size(); ++i) rows[i] += places[i].index;
  return rows;
}

}  // namespace kith::io
