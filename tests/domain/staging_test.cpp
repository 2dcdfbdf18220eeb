// The ways between host arrays and a GPU, on a device that stands in for one.
#include "domain/input/staging.hpp"

#include <cstdlib>
#include <cstring>
#include <numeric>

#include "domain/knn/neighbours.hpp"
#include "tests/domain/on_ranks.hpp"
#include "tests/support/oracle.hpp"

namespace kith::cpu {
namespace {

/// Calls its memory a GPU's, and copies in short pieces, the last one first.
class PretendGpu final : public Device {
 public:
  /// Without a limit, it would be taken to have room for anything as small as these tests.
  explicit PretendGpu(i64 freeBytes) : Device(Memory::device, {.memoryLimit = 1 << 30}), freeBytes_(freeBytes) {}

  void copy(void* to, const void* from, std::size_t bytes) override { host_->copy(to, from, bytes); }
  void fill(void* to, u8 byte, std::size_t bytes) override { host_->fill(to, byte, bytes); }
  void copyRows(const RowCopy& rows) override { host_->copyRows(rows); }

  void upload(void* to, i64 bytes, i64 unit, const PieceVisitor& fillPiece) override {
    inPieces(bytes, kPieceBytes / unit * unit, [&](std::span<u8> piece, i64 offset) {
      fillPiece(piece, offset);
      std::memcpy(static_cast<u8*>(to) + offset, piece.data(), piece.size());
    });
  }

  void download(const void* from, i64 bytes, const PieceVisitor& drain) override {
    downloaded += bytes;
    inPieces(bytes, kPieceBytes, [&](std::span<u8> piece, i64 offset) {
      std::memcpy(piece.data(), static_cast<const u8*>(from) + offset, piece.size());
      drain(piece, offset);
    });
  }

  i64 downloaded = 0;

 protected:
  void* take(std::size_t bytes) override { return std::aligned_alloc(64, roundUp(static_cast<i64>(bytes), 64)); }
  void giveBack(void* block, std::size_t /*bytes*/, bool /*drained*/) noexcept override { std::free(block); }
  i64 freeBytes() const override { return freeBytes_; }

 private:
  static constexpr i64 kPieceBytes = 104;

  static void inPieces(i64 bytes, i64 step, const PieceVisitor& visit) {
    for (i64 offset = roundUp(bytes, step) - step; offset >= 0; offset -= step) {
      std::vector<u8> piece(lesser(step, bytes - offset));
      visit(piece, offset);
    }
  }

  std::shared_ptr<Device> host_ = makeHostDevice({});
  i64 freeBytes_;
};

class Staging : public OnRanks {
 protected:
  Runtime runtimeOn(Device& gpu) { return {gpu, device, comm, *transport, monitor}; }

  static constexpr i64 kPlenty = 1 << 30;
};

TEST_F(Staging, InterleavesSeparateAndReversedAxes) {
  PretendGpu gpu(kPlenty);
  constexpr int kCount = 100;
  std::vector<float> values(3 * kCount);
  std::iota(values.begin(), values.end(), 0);
  Points points = Points::separate<float>({&values[0], &values[2 * kCount - 1], &values[2 * kCount]}, kCount);
  points.strides[1] = -std::ptrdiff_t{sizeof(float)};

  std::vector<float> expected;
  for (int i = 0; i < kCount; ++i)
    expected.insert(expected.end(), {values[i], values[2 * kCount - 1 - i], values[2 * kCount + i]});
  const StagedPoints staged = stage(runtimeOn(gpu), points);
  const auto* const rows = static_cast<const float*>(staged.points.axes[0]);
  EXPECT_EQ(std::vector(rows, rows + values.size()), expected);
}

TEST_F(Staging, GathersRowsThatPiecesCut) {
  PretendGpu gpu(kPlenty);
  constexpr int kCount = 20;
  constexpr int kStride = 80;
  std::vector<int> values(kCount * kStride);
  std::iota(values.begin(), values.end(), 0);
  for (const int width : {1, 3, 70}) {
    std::vector<int> expected(std::size_t{kCount} * width);
    for (int i = 0; i < kCount * width; ++i) expected[i] = i / width * kStride + i % width;
    const Buffer<u8> packed =
        gatherRows(runtimeOn(gpu), Field::strided(values.data(), kCount, kStride * sizeof(int), width));
    const auto* const rows = reinterpret_cast<const int*>(packed.data());
    EXPECT_EQ(std::vector(rows, rows + expected.size()), expected);
  }
}

// With little memory the host scatters the rows, and otherwise the GPU does. Ranks need not agree on that.
TEST_F(Staging, NeighboursReachHostArraysWithShortIndices) {
  const test::Cloud cloud = test::generate(test::Shape::clustered, 700);
  const test::Oracle oracle(cloud);
  const std::vector<GlobalIndex> offsets = evenOffsets(cloud.size());
  constexpr double kReach = 0.2;
  for (const bool treeOrder : {false, true}) {
    for (const int k : {3, 30}) {
      for (const int roomyRanks : {0, 1, ranks}) {
        PretendGpu gpu(me < roomyRanks ? kPlenty : 8 << 10);
        const Runtime onGpu = runtimeOn(gpu);
        const DistributedTree<double> tree(onGpu, shareOf(cloud, offsets), {cloud.space.box}, {3, Scalar::float64});
        const Neighbours found = findNeighbours(tree, {.k = k, .max_distance = kReach, .tree_order = treeOrder}, {});

        std::vector<i64> indices;
        std::vector<double> distances;
        for (i64 row = 0; row < found.indices.rows(); ++row) {
          const i64 query = treeOrder ? found.query_indices.as<i64>()[row] : offsets[me] + row;
          for (const test::Oracle::Hit& hit : oracle.nearest(cloud.point(query), k)) {
            const bool inReach = hit.square <= oracle.squareOf(kReach);
            indices.push_back(inReach ? hit.id : -1);
            distances.push_back(inReach ? oracle.rootOf(hit.square) : infinity<double>());
          }
        }
        EXPECT_TRUE(std::ranges::equal(found.indices.as<i64>(), indices));
        EXPECT_TRUE(std::ranges::equal(found.distances.as<double>(), distances));
        const i64 scatteredBytes = treeOrder || me < roomyRanks ? 0 : static_cast<i64>(found.distances.bytes());
        EXPECT_EQ(gpu.downloaded, static_cast<i64>(found.indices.bytes()) / 2 + scatteredBytes);
      }
    }
  }
}

}  // namespace
}  // namespace kith::cpu
