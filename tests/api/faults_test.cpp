// Whatever goes wrong on one rank, all throw the same error, and the context still works.
#include <cmath>

#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

constexpr Space kSingle{.type = Scalar::float32};

/// Rank 1, or the only rank.
bool isOddOneOut() { return sharedContext().rank() == std::min(1, sharedContext().ranks() - 1); }

template <class T>
T onOneRank(T odd, T usual) {
  return isOddOneOut() ? odd : usual;
}

Reals onesExcept(double value) {
  Reals values(200, 1);
  values[77] = value;
  return values;
}

TEST(BadInput, Trees) {
  Dealer dealer;
  const Cloud cloud = generate(Shape::uniform, 200);
  const auto build = [&](const std::function<void(Points&, TreeOptions&)>& spoil) {
    return [&, spoil] {
      Points points = dealer.points(cloud);
      TreeOptions options;
      spoil(points, options);
      const Tree tree(sharedContext(), points, options);
    };
  };
  expectError("0 dimensions", build([](Points& p, auto&) { p.dimensions = 0; }));
  expectError("9 dimensions", build([](Points& p, auto&) { p.dimensions = 9; }));
  expectError("must be float32 or float64", build([](Points& p, auto&) { p.type = Scalar::int64; }));
  expectError("is negative: -1", build([](Points& p, auto&) { p.count = onOneRank<std::int64_t>(-1, p.count); }));
  expectError("use more ranks", build([](Points& p, auto&) { p.count = onOneRank(std::int64_t{1} << 31, p.count); }));
  expectError("null", build([](Points& p, auto&) { p.axes[1] = onOneRank<const void*>(nullptr, p.axes[1]); }));
  for (const double length : {-1.0, double{NAN}, double{INFINITY}}) {
    expectError("box", build([&](auto&, TreeOptions& o) { o.box = Box::periodic(length); }));
  }
  Cloud named = withIds(cloud, 0);
  expectError("ids are float64", build([&](auto&, TreeOptions& o) { o.ids = dealer.field(Reals(200, 1)); }));
  expectError(" ids for ", build([&](auto&, TreeOptions& o) { o.ids = dealer.field(Reals(100, 1), Scalar::int64); }));
  named.ids[150] = named.ids[3];
  expectError("distinct", build([&](auto&, TreeOptions& o) { o.ids = dealer.ids(named); }));
  named.ids[150] = -5;
  expectError("negative", build([&](auto&, TreeOptions& o) { o.ids = dealer.ids(named); }));
}

TEST(BadInput, Knn) {
  Trial trial(generate(Shape::uniform, 200));
  const auto knn = [&](const KnnOptions& options, const Neighbours& into = {}) {
    return [&, options, into] { trial.tree.knn(options, into); };
  };
  expectError("k must be at least 1, not 0", knn({.k = 0}));
  expectError("k must be at least 1, not -3", knn({.k = onOneRank(-3, 3)}));
  expectError("distance", knn({.k = 1, .max_distance = -1}));
  expectError("distance", knn({.k = 1, .max_distance = NAN}));
  expectError("must be int32 or int64", knn({.k = 1, .index_type = Scalar::float32}));
  expectError("attribute", knn({.k = 1, .attributes = {trial.field(Reals(100, 1))}}));
  expectError("need query ids", knn({.k = 1, .queries = trial.points(trial.cloud), .exclude_self = true}));
  expectError("2 dimensions, but the tree has 3",
              knn({.k = 1, .queries = trial.points(generate(Shape::uniform, 50, {2}))}));
  expectError("float32, but the tree is float64",
              knn({.k = 1, .queries = trial.points(generate(Shape::uniform, 50, kSingle))}));
  expectError("query 2 has a coordinate that is NaN", knn({.k = 1, .queries = trial.points(alongX({0, 0, NAN}))}));
  Reals small(3);
  expectError("distances", knn({.k = 4}, {.distances = Array::borrow(small.data(), 3)}));
  std::vector<float> narrow(trial.tree.localSize());
  expectError("distances", knn({.k = 1}, {.distances = Array::borrow(narrow.data(), std::ssize(narrow))}));
  trial.checkKnn({.k = 3});

  Trial named(withIds(trial.cloud, std::int64_t{1} << 31));
  expectError("does not fit 32 bits", [&] { named.tree.knn({.k = 1, .index_type = Scalar::int32}); });
}

TEST(BadInput, TheOtherQueries) {
  Trial trial(generate(Shape::uniform, 200));
  const Tree& tree = trial.tree;
  for (const double bad : {-1.0, double{NAN}}) {
    expectError("link", [&] { tree.fof({.link_length = onOneRank(bad, 0.1)}); });
    expectError("radi", [&] { tree.radiusCounts({.radius = bad}); });
    expectError("radi", [&] { tree.radiusSearch({.radii = trial.field(onesExcept(bad))}); });
  }
  expectError("k must be at least 1, not 0", [&] { tree.density({.k = 0}); });
  expectError("k is 201, but there are only 200 points", [&] { tree.density({.k = 201}); });
  expectError("masses", [&] { tree.density({.masses = trial.field(Reals(100, 1))}); });
  for (const Reals& edges : {Reals{}, Reals{0.1}, Reals{0.2, 0.1}, Reals{-0.1, 0.1}, Reals{0.1, NAN}}) {
    expectError("edge", [&] { tree.pairs({.edges = edges}); });
  }
  expectError("weight", [&] { tree.pairs({.edges = {0, 1}, .weights = trial.field(onesExcept(NAN))}); });
  trial.checkFof(0.1);
}

TEST(Faults, RanksGiveDifferentOptions) {
  if (sharedContext().ranks() == 1) GTEST_SKIP() << "needs two ranks";
  Trial trial(generate(Shape::uniform, 200));
  const Tree& tree = trial.tree;
  const bool odd = isOddOneOut();
  const Points points = trial.points(trial.cloud);
  const Tree twin(sharedContext(), points);
  const Field ones = onOneRank(trial.field(Reals(200, 1)), Field{});
  const auto queries = onOneRank<std::optional<Points>>(points, {});
  const std::vector<std::function<void()>> calls{
      [&] { Tree(sharedContext(), points, {.box = Box::periodic(odd ? 2 : 1)}); },
      [&] { Tree(sharedContext(), trial.points(generate(Shape::uniform, 50, {odd ? 2 : 3}))); },
      [&] { Tree(sharedContext(), trial.points(generate(Shape::uniform, 50, odd ? kSingle : Space{}))); },
      [&] { Tree(sharedContext(), points, {.ids = onOneRank(trial.ids(withIds(trial.cloud, 0)), Field{})}); },
      [&] { tree.knn({.k = odd ? 4 : 5}); },
      [&] { tree.knn({.k = 4, .queries = queries}); },
      [&] { tree.knn({.k = 4, .exclude_self = odd}); },
      [&] { tree.knn({.k = 4, .max_distance = odd ? 0.1 : 0.2}); },
      [&] { tree.knn({.k = 4, .kth_only = odd}); },
      [&] { tree.knn({.k = 4, .index_type = odd ? Scalar::int32 : Scalar::int64}); },
      [&] { tree.knn({.k = 4, .tree_order = odd}); },
      [&] { tree.knn({.k = 4, .attributes = {trial.attribute(Scalar::float32, odd ? 2 : 1)}}); },
      [&] { tree.fof({.link_length = odd ? std::nextafter(0.1, 1) : 0.1}); },
      [&] { tree.radiusCounts({.radius = odd ? 0.1 : 0.2}); },
      [&] { tree.radiusSearch({.radius = 0.1, .queries = queries}); },
      [&] { tree.density({.kernel = odd ? SphKernel::wendland_c2 : SphKernel::cubic_spline}); },
      [&] { tree.density({.masses = ones}); },
      [&] { tree.density({.masses = trial.field(Reals(200, 1), odd ? Scalar::float32 : Scalar::float64)}); },
      [&] { (odd ? tree : twin).knn({.k = 4}); },
      [&] { (odd ? tree : twin).catalogue({.link_length = 0.1}); },
      [&] { tree.pairs({.edges = {0, odd ? 0.1 : 0.2}}); },
      [&] { tree.pairs({.edges = {0, 0.1}, .weights = ones}); },
      [&] { odd ? tree.fof({.link_length = 0.1}) : tree.radiusCounts({.radius = 0.1}); },
  };
  for (std::size_t call = 0; call < calls.size(); ++call) {
    SCOPED_TRACE("call " + std::to_string(call));
    expectError("ranks disagree", calls[call]);
  }
  trial.checkKnn({.k = 3});
}

TEST(Faults, AnEmptyRanksTypesDoNotMatter) {
  const bool full = sharedContext().rank() == 0;
  const std::vector<float> line{0, 1, 3};
  const std::vector<std::int32_t> ids{30, 10, 20};
  const Reals nothing;
  const Field names = full ? Field::packed(ids.data(), 3) : Field::packed(nothing.data(), 0);
  const Tree tree(sharedContext(),
                  full ? Points::interleaved(line.data(), 3, 1) : Points::interleaved(nothing.data(), 0, 1),
                  {.ids = names});
  const float query = 2.5;
  const Neighbours found = tree.knn({.k = 2, .queries = Points::interleaved(&query, 1, 1), .attributes = {names}});
  EXPECT_EQ(std::vector(found.attributes[0].as<std::int32_t>().begin(), found.attributes[0].as<std::int32_t>().end()),
            (std::vector{20, 10}));
}

TEST(Faults, ACallbackThrows) {
  Trial trial(generate(Shape::uniform, 500));
  const auto callback = [](const Neighbours&) {
    if (isOddOneOut()) throw std::runtime_error("the disk is full");
  };
  expectError("the disk is full", [&] { trial.tree.knnBatches({.k = 4}, callback); }, ErrorCode::internal);
  trial.checkBatches({.k = 4});
}

TEST(Faults, AMemoryLimitBringsBatchesOrAnError) {
  constexpr std::int64_t kLimit = 12 << 20;
  constexpr int kPoints = 12'000;
  constexpr int kK = 128;  // 18 MiB of results
  ContextOptions options = contextOptions();
  options.memory_limit = kLimit;
  Context context(options);
  Trial trial(generate(Shape::clustered, kPoints, kSingle), {Split::last, Memory::host, context});

  std::vector<float> distances(trial.tree.localSize() * kK);
  Integers indices(distances.size());
  const std::int64_t size = std::ssize(indices);
  trial.checkKnn({.k = kK}, nullptr, {Array::borrow(distances.data(), size), Array::borrow(indices.data(), size)});
  if (onGpu()) trial.checkKnn({.k = kK});  // results in host memory do not count against the device's
  EXPECT_GT(sumOverRanks({trial.checkBatches({.k = kK})})[0], 1);
  const Reals kthDistances = trial.reals(trial.checkKnn({.k = 2 * kK, .kth_only = true}).distances);
  const Densities inBatches = trial.tree.density({.k = 2 * kK});
  EXPECT_LE(context.statistics().peak_bytes, kLimit);
  Trial unlimited(trial.cloud, {Split::last, Memory::host});
  EXPECT_TRUE(same(trial.reals(inBatches.smoothing_lengths), kthDistances));
  EXPECT_TRUE(same(trial.reals(inBatches.densities), unlimited.reals(unlimited.tree.density({.k = 2 * kK}).densities)));

  Trial native(trial.cloud, {.split = Split::last, .context = context});
  expectError("MiB", [&] { native.tree.knn({.k = 4 * kK}); }, ErrorCode::out_of_memory);
  expectError("1.6 GiB", [&] { native.tree.radiusSearch({.radius = 1}); }, ErrorCode::out_of_memory);
  native.checkKnn({.k = 4});
}

// Lists that are sorted without their distances need a buffer, as do those that go from a GPU to the host.
TEST(Faults, RadiusListsPassThroughASmallBufferInStretches) {
  ContextOptions options = contextOptions();
  options.memory_limit = 4 << 20;
  const Cloud cloud = generate(Shape::uniform, 2000);
  Trial trial(cloud, {Split::ragged, Memory::host, Context(options)});
  const RadiusOptions narrow{.exclude_self = true, .distances = false, .index_type = Scalar::int32};
  trial.checkRadius(narrow, nullptr, randomValues(cloud.size(), 0.15, 0.3));
}

/// The last rank gives everything, and has room for it. The others have little more than their trees need.
Layout lopsided() {
  ContextOptions options = contextOptions();
  if (sharedContext().rank() + 1 < sharedContext().ranks()) options.memory_limit = 2 << 20;
  return {.split = Split::last, .context = Context(options)};
}

Cloud crowd(std::int64_t count) { return scaled(generate(Shape::uniform, count, kSingle, 7), 0.05, 0.1); }

TEST(Faults, CrowdingQueriesReachTheirOwnerInRounds) {
  if (sharedContext().ranks() == 1) GTEST_SKIP() << "needs two ranks";
  const Cloud queries = withIds(crowd(50'000), 0);
  Trial trial(generate(Shape::uniform, 3000, kSingle), lopsided());
  trial.checkKnn({.k = 2, .exclude_self = true}, &queries);
  const Cloud unnamed = crowd(50'000);
  trial.checkKnn({.k = 1, .index_type = Scalar::int32, .tree_order = true}, &unnamed);
}

TEST(Faults, RadiusListsFitTheRankThatAnswers) {
  if (sharedContext().ranks() == 1) GTEST_SKIP() << "needs two ranks";
  const Cloud queries = crowd(600);
  Trial(generate(Shape::uniform, 3000, kSingle), lopsided()).checkRadius({.radius = 0.3}, &queries);
}

TEST(Faults, RanksTakeTurnsWhenOneQueryFromEachIsTooMany) {
  ContextOptions options = contextOptions();
  options.memory_limit = 2 << 20;
  const Cloud queries = crowd(sharedContext().ranks());
  const Space open{.type = Scalar::float32, .box = Box::open()};
  Trial trial(generate(Shape::uniform, std::int64_t{15'000} * sharedContext().ranks(), open),
              {.context = Context(options)});
  trial.checkRadius({.radius = 0.45}, &queries);
}

}  // namespace
}  // namespace kith::test
