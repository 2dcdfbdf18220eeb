// Checks of the caller's input. Each throws an `Error` that names the cause.
#pragma once

#include "domain/runtime/runtime.hpp"
#include "kith/queries.hpp"
#include "src/geometry/metric.hpp"

namespace kith {

/// What all ranks' points have in common.
struct PointKind {
  int dimensions = 3;
  Scalar type = Scalar::float32;
};

/// Checks a view, and returns what the ranks that have points agree on. One collective, which also carries `votes`.
PointKind checkPoints(comm::Communicator& comm, const Points& points, comm::Votes votes);

/// Checks queries, or other points that are to be compared with a tree of `kind`.
void checkPointsLike(const Runtime& runtime, const Points& points, PointKind kind, const char* name);

enum class Values { any, real, integer };

/// Checks a field that was given. A `width` of 0 allows any.
void checkField(const Runtime& runtime, const Field& field, i64 count, int width, Values values, const char* name);

/// Checks that `data`, which is said to be in `memory`, is where the back end can reach it.
void checkReachable(const Runtime& runtime, const void* data, Memory memory, const char* name);

/// A link length or radius.
void checkLength(double length, const char* name);

void checkK(i64 k, i64 candidates, bool selfExcluded);
void checkIndexType(Scalar type, i64 largestId);

/// Checks the three options that choose the query points.
void checkQueries(const Runtime& runtime, const std::optional<Points>& queries, const Field& queryIds, bool excludeSelf,
                  PointKind kind);

void checkItemCount(i64 count);
void checkRoomForLists(const Device& holder, i64 entries, i64 bytesEach);

/// Throws an error that says that item `index` of a field has `problem`, unless the index is `kNone`.
void refuseItem(const Runtime& runtime, u32 index, const char* name, const char* problem);

[[noreturn]] void refuseNonFinite(i64 index, const char* name);
[[noreturn]] void refuseRepeatedId(i64 id);

/// What a query's options are checked against.
struct TreeFacts {
  PointKind kind;
  i64 total = 0;
  i64 given = 0;  ///< The number of points that this rank passed in.
  i64 largestId = -1;
};

/// Each query declares such a function for its own options. It is called before the query, and is not collective.
void checkOptions(const Runtime& runtime, const TreeOptions& options, const TreeFacts& tree);

}  // namespace kith
