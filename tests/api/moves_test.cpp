// `Tree::toOwners` and `Tree::toCallers`.
#include <algorithm>
#include <numeric>
#include <random>

#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::array kTypes{Scalar::float32, Scalar::float64, Scalar::int32, Scalar::int64,
                            Scalar::int8,    Scalar::uint8,   Scalar::int16, Scalar::uint16};

/// Rows of `size` bytes that tell which point they belong to. As reals, they include NaNs of many kinds.
Bytes rowsOf(const Integers& points, std::int64_t size) {
  Bytes bytes;
  for (const std::int64_t point : points) {
    std::minstd_rand random(point + 1);
    for (std::int64_t i = 0; i < size; ++i) bytes.push_back(point % 5 == 0 && i > 0 ? 0xff : random() >> 8);
  }
  return bytes;
}

Bytes bytesOf(Dealer& dealer, const Array& array) {
  const Array host = dealer.onHost(array);
  const auto* const first = static_cast<const std::uint8_t*>(host.data());
  return {first, first + host.bytes()};
}

Array arrayOf(Bytes bytes, int width, Scalar type, Memory memory) {
  const auto rows = static_cast<std::int64_t>(bytes.size() / (width * sizeOf(type)));
  const auto owner = std::make_shared<Bytes>(std::move(bytes));
  const Array host({owner, owner->data()}, rows, width, type, Memory::host);
  return memory == Memory::host ? host : sharedContext().copy(host, memory);
}

/// The index of each point that this rank owns. Checks that every point has one owner.
Integers ownedIndices(Trial& trial) {
  Reals all(trial.cloud.size());
  std::iota(all.begin(), all.end(), 0);
  Integers owned = trial.integers(trial.tree.toOwners({trial.field(all, Scalar::int64)})[0]);
  EXPECT_EQ(std::ssize(owned), trial.tree.ownedSize());
  EXPECT_TRUE(std::ranges::is_sorted(owned, {}, [&](std::int64_t i) { return trial.cloud.id(i); }));
  Integers owners(all.size());
  for (const std::int64_t i : owned) ++owners.at(i);
  EXPECT_TRUE(same(sumOverRanks(owners), Integers(all.size(), 1)));
  return owned;
}

/// Moves fields of every type and of several widths, all in one call.
void checkRoundTrip(Trial& trial) {
  const Integers given = trial.myRows(trial.cloud.size());
  const Integers owned = ownedIndices(trial);
  std::vector<Array> arrays;
  for (const Scalar type : kTypes) {
    for (const int width : {1, 3, 4}) {
      const Memory memory = width == 4 ? Memory::host : trial.layout().memory;
      arrays.push_back(arrayOf(rowsOf(given, width * static_cast<std::int64_t>(sizeOf(type))), width, type, memory));
    }
  }
  const auto fieldsOf = [](const std::vector<Array>& all) {
    std::vector<Field> fields(all.size());
    std::ranges::transform(all, fields.begin(), &Array::field);
    return fields;
  };
  const std::vector<Array> there = trial.tree.toOwners(fieldsOf(arrays));
  const std::vector<Array> back = trial.tree.toCallers(fieldsOf(there));
  ASSERT_EQ(back.size(), arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    for (const Array& moved : {there[i], back[i]}) {
      EXPECT_EQ(moved.type(), arrays[i].type());
      EXPECT_EQ(moved.columns(), arrays[i].columns());
      EXPECT_EQ(moved.memory(), arrays[i].memory());
    }
    EXPECT_TRUE(bytesOf(trial, there[i]) == rowsOf(owned, arrays[i].field().stride)) << "field " << i;
    EXPECT_TRUE(bytesOf(trial, back[i]) == bytesOf(trial, arrays[i])) << "field " << i;
  }
}

TEST(Moves, KeepEveryTypeWidthAndBit) {
  for (const Split split : {Split::even, Split::ragged, Split::last}) {
    Trial plain(generate(Shape::clustered, 700), {.split = split});
    checkRoundTrip(plain);
    Trial named(withIds(generate(Shape::uniform, 700, {2, Scalar::float32}), 1000), {.split = split});
    checkRoundTrip(named);
  }
  for (const int count : {0, 2}) {
    Trial few(generate(Shape::uniform, count));
    checkRoundTrip(few);
  }
}

TEST(Moves, FollowAnUpdate) {
  Trial before(withIds(generate(Shape::uniform, 3000), 5));
  Tree tree = before.tree;
  for (const double shift : {0.002, 0.37}) {
    const Cloud moved = scaled(before.cloud, 1, shift);
    tree.update(before.points(moved));
    Trial after(moved, {}, &tree);
    checkRoundTrip(after);
  }
  checkRoundTrip(before);
}

TEST(Moves, ReadAnyStrideAndFillLentArrays) {
  Trial trial(generate(Shape::uniform, 500));
  const Integers given = trial.myRows(500);
  const Integers owned = ownedIndices(trial);
  const auto count = std::ssize(given);
  for (const Scalar type : {Scalar::uint8, Scalar::int16, Scalar::float64}) {
    const auto size = static_cast<std::int64_t>(sizeOf(type));
    const Array records = arrayOf(rowsOf(given, 5 * size), 5, type, nativeMemory());
    Field leading = records.field();  // three values of every five
    leading.width = 3;
    const Array backwards = arrayOf(rowsOf({given.rbegin(), given.rend()}, size), 1, type, nativeMemory());
    Field reversed = backwards.field();
    reversed.data = static_cast<const char*>(reversed.data) + (count - 1) * size;
    reversed.stride = -size;

    const Array lent = arrayOf(Bytes(owned.size() * 3 * size), 1, type, Memory::host);
    const std::vector<Array> moved = trial.tree.toOwners({leading, reversed}, {lent});
    EXPECT_TRUE(bytesOf(trial, lent) == rowsOf(owned, 3 * size));
    EXPECT_TRUE(bytesOf(trial, moved[1]) == rowsOf(owned, size));
    const Array returned = arrayOf(Bytes(count * 3 * size), 3, type, nativeMemory());
    trial.tree.toCallers({moved[0].field()}, {returned});
    EXPECT_TRUE(bytesOf(trial, returned) == rowsOf(given, 3 * size));
  }
  const double mass = 2.5;
  const Array masses = trial.tree.toOwners({Field::strided(&mass, count, 0)})[0];
  EXPECT_EQ(std::ranges::count(masses.as<double>(), mass), std::ssize(owned));
}

TEST(Moves, GiveAnEmptyRankTheTypeOfTheOthers) {
  Trial trial(generate(Shape::uniform, 500), {.split = Split::last, .memory = Memory::host});
  const Array mine = arrayOf(rowsOf(trial.myRows(500), 2), 1, Scalar::int16, Memory::host);
  const Array moved = trial.tree.toOwners({mine.rows() > 0 ? mine.field() : Field{.width = 1}})[0];
  EXPECT_EQ(moved.type(), Scalar::int16);
  EXPECT_TRUE(bytesOf(trial, moved) == rowsOf(ownedIndices(trial), 2));
}

TEST(Moves, RefuseBadFieldsOnEveryRank) {
  Trial trial(generate(Shape::uniform, 500));
  const Tree& tree = trial.tree;
  const bool last = sharedContext().rank() == sharedContext().ranks() - 1;
  const Field good = trial.field(Reals(500));
  Field shorter = good;
  shorter.count -= last ? 1 : 0;
  expectError("field 1 has", [&] { tree.toOwners({good, shorter}); });
  Field owned = trial.field(Reals(std::size_t{500} * sharedContext().ranks()));
  owned.count = last ? 0 : tree.ownedSize();
  expectError("owns", [&] { tree.toCallers({owned}); });
  expectError("no values", [&] { tree.toOwners({Field{}}); });
  double one = 0;
  expectError("buffer", [&] { tree.toOwners({good}, {last ? Array::borrow(&one, 1) : Array()}); });
  EXPECT_TRUE(tree.toOwners({}).empty());
  if (sharedContext().ranks() > 1) {
    const Field other = trial.field(Reals(500), Scalar::int64);
    expectError("ranks disagree", [&] { tree.toOwners({last ? other : good}); });
    expectError("ranks disagree", [&] { tree.toOwners(std::vector(last ? 2 : 1, good)); });
    expectError("ranks disagree", [&] { last ? tree.toOwners({good}) : tree.toCallers({good}); });
  }
  checkRoundTrip(trial);
}

TEST(Moves, AdoptedPointsStayWhereTheyAre) {
  Trial trial(withIds(generate(Shape::clustered, 20'000), 0));
  const std::vector<Array> adopted =
      trial.tree.toOwners({trial.field(trial.cloud.coordinates, Scalar::float64, 3), trial.ids(trial.cloud)});
  const Points points =
      Points::interleaved(static_cast<const double*>(adopted[0].data()), adopted[0].rows(), 3, nativeMemory());
  const TreeOptions options{.box = trial.cloud.space.box, .ids = adopted[1].field()};
  const Tree settled(sharedContext(), points, options);

  const std::int64_t before = sharedContext().statistics().bytes_sent;
  EXPECT_TRUE(same(trial.integers(settled.toOwners({options.ids})[0]), trial.integers(adopted[1])));
  EXPECT_EQ(sharedContext().statistics().bytes_sent, before);

  const Array labels = settled.fof({.link_length = 0.002});
  EXPECT_TRUE(same(trial.integers(trial.tree.toCallers({labels.field()})[0]), trial.mine(trial.oracle.labels(0.002))));
}

}  // namespace
}  // namespace kith::test
