#include "domain/input/checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "domain/input/agreement.hpp"
#include "src/device/gpu_device.hpp"
#include "src/tree/tree_view.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

void checkLayout(const void* data, std::ptrdiff_t stride, Scalar type, Memory memory, const char* name) {
  require(data != nullptr, "the pointer to the {} is null", name);
  require(memory == Memory::host || (reinterpret_cast<std::uintptr_t>(data) | stride) % sizeOf(type) == 0,
          "the {} are in device memory, so their address and stride must be multiples of {} bytes", name, sizeOf(type));
}

void checkView(const Points& points, const char* name) {
  require(points.count >= 0, "the number of {} is negative: {}", name, points.count);
  require(points.count <= kMaxPoints, "a rank was given {} {}, but may hold fewer than 2^31; use more ranks",
          points.count, name);
  require(points.dimensions >= 1 && points.dimensions <= max_dimensions,
          "the {} have {} dimensions; Kith takes 1 to {}", name, points.dimensions, max_dimensions);
  require(isReal(points.type), "the {} are {}; they must be float32 or float64", name, nameOf(points.type));
  for (int axis = 0; axis < points.dimensions && points.count > 0; ++axis) {
    checkLayout(points.axes[axis], points.strides[axis], points.type, points.memory, name);
  }
}

}  // namespace

PointKind checkPoints(comm::Communicator& comm, const Points& points, comm::Votes votes) {
  checkView(points, "points");
  std::vector<i64> maxima;
  Agreement::propose(maxima, 2 * points.dimensions + (points.type == Scalar::float64 ? 1 : 0), points.count > 0);
  maxima.insert(maxima.end(), votes.maxima.begin(), votes.maxima.end());
  comm.requireSame("points for a new tree", {maxima, votes.sums});
  std::copy(maxima.begin() + Agreement::kMaxima, maxima.end(), votes.maxima.begin());

  const auto kindOf = [](int code) { return PointKind{code / 2, code % 2 != 0 ? Scalar::float64 : Scalar::float32}; };
  const Agreement agreement = Agreement::read(maxima);
  const PointKind kind = kindOf(agreement.code);
  const PointKind other = kindOf(agreement.lowest);
  require(agreement.holds(), "ranks disagree: one has {} points in {} dimensions, and another {} in {}",
          nameOf(kind.type), kind.dimensions, nameOf(other.type), other.dimensions);
  return kind;
}

void checkPointsLike(const Runtime& runtime, const Points& points, PointKind kind, const char* name) {
  checkView(points, name);
  if (points.count == 0) return checkReachable(runtime, nullptr, points.memory, name);
  require(points.dimensions == kind.dimensions, "the {} have {} dimensions, but the tree has {}", name,
          points.dimensions, kind.dimensions);
  require(points.type == kind.type, "the {} are {}, but the tree is {}", name, nameOf(points.type), nameOf(kind.type));
  for (int axis = 0; axis < points.dimensions; ++axis) checkReachable(runtime, points.axes[axis], points.memory, name);
}

void checkField(const Runtime& runtime, const Field& field, i64 count, int width, Values values, const char* name) {
  if (!field) return;
  require(field.count == count, "there are {} {} for {} points", field.count, name, count);
  require(field.width > 0 && (width == 0 || field.width == width), "the {} have {} values a point, not {}", name,
          field.width, width == 0 ? "1 or more" : std::to_string(width));
  if (count == 0) return;  // An empty field takes the type that the other ranks give.
  require(values == Values::any || isReal(field.type) == (values == Values::real), "the {} are {}; they must be {}",
          name, nameOf(field.type), values == Values::real ? "float32 or float64" : "integers");
  checkLayout(field.data, field.stride, field.type, field.memory, name);
  checkReachable(runtime, field.data, field.memory, name);
}

void checkReachable(const Runtime& runtime, const void* data, Memory memory, const char* name) {
  if (memory == Memory::host) return;
  require(runtime.device.memory() == Memory::device, "the {} are in device memory, but the tree is on the CPU", name);
  const int gpu = data != nullptr ? gpuHolding(data) : runtime.device.gpu();
  require(gpu >= 0, "the {} are said to be in device memory, but are not", name);
  require(gpu == runtime.device.gpu(), "the {} are on GPU {}, but the tree is on GPU {}", name, gpu,
          runtime.device.gpu());
}

void checkK(i64 k, i64 candidates, bool selfExcluded) {
  require(k >= 1, "k must be at least 1, not {}", k);
  require(k <= candidates, "k is {}, but there are only {} points{}", k, greater<i64>(candidates, 0),
          selfExcluded ? " besides the query itself" : "");
  require(k <= kMaxPoints / 2, "k is {}, but must be below 2^30", k);
}

void checkIndexType(Scalar type, i64 largestId) {
  require(type == Scalar::int32 || type == Scalar::int64, "indices must be int32 or int64, not {}", nameOf(type));
  require(type == Scalar::int64 || largestId <= std::numeric_limits<int>::max(),
          "index {} does not fit 32 bits; ask for 64-bit indices", largestId);
}

void checkQueries(const Runtime& runtime, const std::optional<Points>& queries, const Field& queryIds, bool excludeSelf,
                  PointKind kind) {
  require(queries || !queryIds, "query ids were given without queries");
  if (!queries) return;
  checkPointsLike(runtime, *queries, kind, "queries");
  checkField(runtime, queryIds, queries->count, 1, Values::integer, "query ids");
  require(!excludeSelf || queryIds,
          "self is excluded by identity, not by distance, so separate queries need query ids");
}

void checkLength(double length, const char* name) {
  require(length >= 0, "the {} must be 0 or more, not {}", name, length);
}

void checkItemCount(i64 count) {
  if (count <= kMaxPoints) return;
  fail(ErrorCode::out_of_memory, "a rank would have to handle {} items at once, but the limit is 2^31; use more ranks",
       count);
}

void checkRoomForLists(const Device& holder, i64 entries, i64 bytesEach) {
  const double bytes = static_cast<double>(entries) * static_cast<double>(bytesEach);
  if (holder.hasRoomFor(bytes)) return;
  fail(ErrorCode::out_of_memory,
       "the lists would hold {} neighbours and take {}, but {} is available; use a smaller radius, fewer queries at a "
       "time, or counts",
       entries, describeBytes(bytes), describeBytes(static_cast<double>(holder.availableBytes())));
}

void refuseItem(const Runtime& runtime, u32 index, const char* name, const char* problem) {
  const std::string rank = runtime.comm.size() > 1 ? fmt::format(" on rank {}", runtime.comm.rank()) : "";
  require(index == kNone, "item {} of the {}{} is {}", index, name, rank, problem);
}

void refuseNonFinite(i64 index, const char* name) {
  fail(ErrorCode::invalid_argument, "{} {} has a coordinate that is NaN or infinite", name, index);
}

void refuseRepeatedId(i64 id) { fail(ErrorCode::invalid_argument, "ids must be distinct, but {} occurs twice", id); }

void checkOptions(const Runtime& runtime, const TreeOptions& options, const TreeFacts& tree) {
  for (int axis = 0; axis < tree.kind.dimensions; ++axis) {
    const double length = options.box.lengths[axis];
    require(length >= 0 && std::isfinite(length), "a box length must be positive, or 0 for an open axis, not {}",
            length);
    require(length == 0 || std::isnormal(tree.kind.type == Scalar::float32 ? static_cast<float>(length) : 1.0F),
            "a box length of {} does not fit single precision; use double precision", length);
  }
  checkField(runtime, options.ids, tree.given, 1, Values::integer, "ids");
}

}  // namespace kith
