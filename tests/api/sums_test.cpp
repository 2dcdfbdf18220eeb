// The user's own sums, against brute force.
#include <cmath>

#include "tests/api/functors.hpp"
#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

constexpr Space kSingle{.type = Scalar::float32};
constexpr std::array kModes{SumMode::gather, SumMode::scatter, SumMode::symmetric};

Layout reference() { return {.memory = Memory::host, .context = Context({.device = Backend::cpu, .threads = 1})}; }

/// One sum of `probe`, with all its inputs as whole arrays.
class Case {
 public:
  Case(const Cloud& cloud, const SumOptions& options, const Cloud* queries = nullptr, Reals radii = {})
      : cloud_(cloud),
        from_(queries != nullptr ? *queries : cloud),
        oracle_(cloud),
        options_(options),
        radii_(std::move(radii)),
        first_(randomValues(cloud.size(), -1, 1)),
        second_(randomValues(2 * cloud.size(), 1, 2, 3)),
        ofQueries_(queries != nullptr ? randomValues(from_.size(), 1, 9, 4) : first_) {}

  /// Compares every `step`-th row with brute force, and all of them with those of a single CPU.
  void check(Layout layout = {.split = Split::ragged}, std::int64_t step = 1) {
    Trial trial(cloud_, std::move(layout));
    Trial alone(cloud_, reference());
    const Sums found = run(trial);
    const Sums foundAlone = run(alone);
    const Reals sums = trial.reals(found.sums);
    EXPECT_TRUE(same(sums, trial.mine(alone.reals(foundAlone.sums), kProbeTerms)));
    findReaches();
    Reals radii;
    for (const Reach& reach : reaches_) radii.push_back(reach.radius);
    EXPECT_TRUE(same(trial.reals(found.found_radii), trial.mine(radii)));

    const Integers rows = trial.myRows(from_.size());
    for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
      if (rows[row] % step != 0) continue;
      const auto [right, sizes] = bruteForce(rows[row]);
      const double tolerance = cloud_.space.type == Scalar::float32 ? 1e-6 : 1e-13;
      for (int term = 0; term < kProbeTerms; ++term) {
        const double error = std::abs(sums[row * kProbeTerms + term] - right[term]);
        if (error <= tolerance * sizes[term]) continue;
        ADD_FAILURE() << "term " << term << " of query " << rows[row] << " is off by " << error;
        return;
      }
    }
  }

 private:
  using Terms = std::array<double, kProbeTerms>;

  struct Reach {
    double radius;
    Oracle::Hit last;
  };

  bool areSeparate() const { return &from_ != &cloud_; }
  bool gathers() const { return options_.mode == SumMode::gather; }

  Sums run(Trial& on) const {
    SumOptions options = options_;
    options.attributes = {on.field(first_, Scalar::float32), on.field(second_, Scalar::float64, 2)};
    if (!radii_.empty()) options.radii = on.field(radii_);
    if (areSeparate()) {
      options.queries = on.points(from_);
      options.query_attributes = {on.field(ofQueries_, Scalar::float32)};
    }
    return probe(on.tree, options, cloud_.space.type);
  }

  void findReaches() {
    const Cloud& owners = gathers() ? from_ : cloud_;
    for (std::int64_t i = 0; i < owners.size(); ++i) {
      if (options_.k == 0) {
        const double radius = radii_.empty() ? options_.radius.value_or(0) : radii_[i];
        reaches_.push_back({oracle_.rounded(radius), {oracle_.squareOf(radius), INT64_MAX}});
        continue;
      }
      const std::int64_t self = options_.exclude_self ? cloud_.id(i) : Oracle::kNobody;
      const Oracle::Hit last = oracle_.nearest(owners.point(i), options_.k, self).back();
      reaches_.push_back({oracle_.rootOf(last.square), {last.square, gathers() ? last.id : INT64_MAX}});
    }
  }

  double separation(const Oracle::Position& from, std::int64_t point, int axis) const {
    const double direct = oracle_.rounded(oracle_.point(point)[axis] - from[axis]);
    const double nearest = oracle_.separation(oracle_.point(point)[axis], from[axis], axis);
    return std::copysign(nearest, nearest < std::abs(direct) ? -direct : direct);
  }

  /// The sums, and those of the terms' magnitudes.
  std::pair<Terms, Terms> bruteForce(std::int64_t query) const {
    std::pair<Terms, Terms> sums{};
    const Reals squares = oracle_.squares(from_.point(query));
    const Oracle::Position from = oracle_.inFrame(from_.point(query));
    for (std::int64_t point = 0; point < cloud_.size(); ++point) {
      const Oracle::Hit hit{squares[point], cloud_.id(point)};
      const bool counts = (options_.mode != SumMode::scatter && !(reaches_[query].last < hit)) ||
                          (!gathers() && !(reaches_[point].last < hit));
      if (!counts || (options_.exclude_self && point == query)) continue;
      const Terms terms{1,
                        static_cast<float>(ofQueries_[query]) * second_[2 * point],
                        separation(from, point, 0),
                        separation(from, point, cloud_.space.dimensions - 1),
                        squares[point],
                        reaches_[gathers() && areSeparate() ? query : point].radius};
      for (int term = 0; term < kProbeTerms; ++term) {
        sums.first[term] += terms[term];
        sums.second[term] += std::abs(terms[term]);
      }
    }
    return sums;
  }

  const Cloud& cloud_;
  const Cloud& from_;
  Oracle oracle_;
  SumOptions options_;
  Reals radii_;
  Reals first_;
  Reals second_;
  Reals ofQueries_;
  std::vector<Reach> reaches_;
};

TEST(Sums, OfKNeighboursInEveryModeAndShape) {
  for (const Shape shape : kShapes) {
    const Cloud cloud = withIds(generate(shape, 700, kSingle), std::int64_t{1} << 40);
    for (const SumMode mode : kModes) {
      Case(cloud, {.k = 20, .mode = mode, .exclude_self = shape != Shape::uniform}).check();
    }
  }
}

TEST(Sums, WithinRadiiInOtherDimensions) {
  for (const int dimensions : {1, 2, 4, 7}) {
    const Cloud cloud = generate(Shape::clustered, 600, {dimensions});
    const double radius = std::pow(0.02, 1.0 / dimensions) / 2;
    Case(cloud, {.radius = radius}).check({.split = Split::last});
    for (const SumMode mode : kModes) Case(cloud, {.mode = mode}, nullptr, randomValues(600, 0, 2 * radius)).check();
  }
}

TEST(Sums, AtSeparateQueries) {
  for (const Space& space : {kSingle, Space{2, Scalar::float64, {}}}) {
    const Cloud cloud = generate(Shape::clustered, 900, space);
    for (const std::int64_t count : {3, 1100}) {
      const Cloud queries = scaled(generate(Shape::uniform, count, space, 7), 1.5, -0.2);
      Case(cloud, {.k = 9}, &queries).check();
      Case(cloud, {.k = 40, .mode = SumMode::scatter}, &queries).check();
      Case(cloud, {}, &queries, randomValues(count, 0, 0.2)).check();
      Case(cloud, {.mode = SumMode::scatter}, &queries, randomValues(900, 0, 0.2)).check();
    }
  }
}

TEST(Sums, WithAFewHugeRadii) {
  const Cloud cloud = generate(Shape::uniform, 40'000, kSingle);
  Reals radii = randomValues(cloud.size(), 0, 0.02);
  radii[0] = 2;
  radii[4001] = 0.3;
  for (const SumMode mode : kModes) Case(cloud, {.mode = mode}, nullptr, radii).check({}, 4001);
}

TEST(Sums, InManyRoundsWhenMemoryIsShort) {
  ContextOptions tight = contextOptions();
  tight.memory_limit = 2 << 20;
  const Cloud cloud = generate(Shape::uniform, 1500, kSingle);
  Case(cloud, {.k = 300, .mode = SumMode::symmetric}).check({.context = Context(tight)}, 7);
}

TEST(Sums, RefuseBadOptions) {
  Trial trial(generate(Shape::uniform, 100, kSingle));
  const auto refuses = [&](const char* words, const SumOptions& options, Scalar precision = Scalar::float32) {
    expectError(words, [&] { probe(trial.tree, options, precision); });
  };
  refuses("exactly one of k, a radius and radii", {});
  refuses("exactly one of k, a radius and radii", {.k = 4, .radius = 1});
  refuses("only 99 points besides", {.k = 100, .exclude_self = true});
  refuses("radius must be 0 or more", {.radius = -1});
  refuses("is negative", {.radii = trial.field(randomValues(100, -1, 9))});
  refuses("takes no queries", {.k = 4, .mode = SumMode::symmetric, .queries = trial.points(trial.cloud)});
  refuses("compiled for float64, but the tree is float32", {.k = 4}, Scalar::float64);
  expectError("another Kith", [&] { trial.tree.sumCompiled({}, {.k = 4, .terms = 1}, {}); });
  expectError("no source", [&] { trial.tree.sum({.k = 4, .terms = 1}); });
  if (!onGpu()) expectError("only for the GPU", [&] { trial.tree.sum({.k = 4, .source = ";", .terms = 1}); });
}

}  // namespace
}  // namespace kith::test
