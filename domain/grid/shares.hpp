// The share of a stamp's mass that each cell gets: the kernel's integral over the cell.
//
// The faces of the cells cut the kernel into sheets along one axis, those into rods along the next, and those into
// cells. Each cut divides its piece's mass as the section at the piece's mean squared distance from the centre does.
// A cell's share depends on nothing but the stamp and the cell, so any rank or thread may compute it.
#pragma once

#include "domain/grid/kernel_table.hpp"
#include "domain/grid/stamps.hpp"

namespace kith {

/// A stamp's cells are divided into *tiles* of bounded size, so that a large kernel is shared among many threads.
inline constexpr i64 kTileSide = 32;
inline constexpr i64 kTileCells = 1024;

/// The part of one stamp that lies in some planes of the grid.
class Footprint {
 public:
  KITH_HOST_DEVICE Footprint(const Stamp& stamp, const GridLayout& layout, CellRange planes, const KernelNode* table) {
    Extent cut[kGridAxes];
    int cuts = 0;
    int uncut = 0;
    for (const int index : layout.finestFirst) {
      const GridAxis& axis = layout.axes[index];
      const CellRange window = index == layout.split ? planes : CellRange{0, axis.cells};
      const CellPlace centre = stamp.centre[index];
      const double radius = radiusInCells(stamp.length, axis);
      Extent extent{centre, radius, centre.cellsWithin(radius, window), axis.stride, 1, nullptr};
      if (isSpreadEvenly(radius, axis)) {
        extent.cells = window;
        extent.evenShare = 1 / axis.period;
      } else if (centre.offset - radius < 0 || centre.offset + radius >= 1) {
        extent.nodes = table + cuts * kNodesForAxis;
      }
      (extent.nodes != nullptr ? cut[cuts++] : extents_[uncut++]) = extent;
    }
    for (int i = 0; i < cuts; ++i) extents_[uncut + i] = cut[i];
  }

  KITH_HOST_DEVICE i64 tiles() const {
    i64 count = 1;
    for (int level = 0; level < kGridAxes; ++level) count *= divideUp(extents_[level].cells.size(), tileSide(level));
    return count;
  }

  /// Calls `add(cell, share)` for those cells of a tile that get a share. They are numbered as in the whole grid.
  template <class Add>
  KITH_HOST_DEVICE void forEachShare(i64 tile, Add add) const {
    CellRange ranges[kGridAxes];
    for (int level = kGridAxes - 1; level >= 0; --level) {
      const CellRange all = extents_[level].cells;
      const i64 side = tileSide(level);
      const i64 count = divideUp(all.size(), side);
      const i64 begin = all.begin + tile % count * side;
      ranges[level] = {begin, lesser(begin + side, all.end)};
      tile /= count;
    }

    const Piece whole = extents_[0].piece(1, 1);
    for (i64 i = ranges[0].begin; i < ranges[0].end; ++i) {
      Piece sheets[kMostSlices];
      int sheetCount = 0;
      extents_[0].slice(whole, i,
                        [&](double share, double chord) { sheets[sheetCount++] = extents_[1].piece(share, chord); });
      for (i64 j = ranges[1].begin; j < ranges[1].end; ++j) {
        double shares[kTileSide];
        for (i64 k = 0; k < ranges[2].size(); ++k) shares[k] = 0;
        for (int sheet = 0; sheet < sheetCount; ++sheet) {
          extents_[1].slice(sheets[sheet], j, [&](double share, double chord) {
            extents_[2].divide(extents_[2].piece(share, chord), ranges[2], shares);
          });
        }
        const i64 first = i * extents_[0].stride + j * extents_[1].stride + ranges[2].begin * extents_[2].stride;
        for (i64 k = 0; k < ranges[2].size(); ++k) {
          if (shares[k] > 0) add(first + k * extents_[2].stride, shares[k]);
        }
      }
    }
  }

 private:
  /// Sheets and rods are sliced further, until so many would span the kernel's radius.
  static constexpr int kSlicesInRadius = 2;
  static constexpr int kMostSlices = 2 * kSlicesInRadius;

  /// A part of the kernel, ready to be cut along one axis.
  struct Piece {
    double share;
    double chord;
    double chordsInCell;
    SectionProfile profile;
  };

  /// The stamp along one axis.
  struct Extent {
    CellPlace centre;
    double radius;  ///< In cells.
    CellRange cells;
    i64 stride;
    double evenShare;         ///< What each of the cells gets if there are no `nodes`.
    const KernelNode* nodes;  ///< Null unless a face cuts the kernel.

    KITH_HOST_DEVICE KITH_INLINE Piece piece(double share, double chord) const {
      if (nodes == nullptr) return {share, chord, 0, {}};
      return {share, chord, 1 / (radius * chord), {nodes, chord}};
    }

    /// Where a cell's low face cuts a piece, from -1 to 1.
    KITH_HOST_DEVICE KITH_INLINE double cutAt(const Piece& piece, i64 face) const {
      return lesser(greater(centre.distanceTo(face) * piece.chordsInCell, -1.0), 1.0);
    }

    /// Calls `take(share, chord)` for each slice of a piece that lies in one cell.
    template <class Take>
    KITH_HOST_DEVICE KITH_INLINE void slice(const Piece& piece, i64 cell, Take take) const {
      if (nodes == nullptr) return take(piece.share * evenShare, piece.chord);
      const double begin = cutAt(piece, cell);
      const double end = cutAt(piece, cell + 1);
      const int slices = static_cast<int>(std::ceil((end - begin) * piece.chord * kSlicesInRadius));
      if (slices == 0) return;
      double low = begin;
      double lowMass = piece.profile.mass(low);
      double lowMoment = piece.profile.moment(low);
      for (int count = 1; count <= slices; ++count) {
        const double high = count == slices ? end : begin + (end - begin) * count / slices;
        const double highMass = piece.profile.mass(high);
        const double highMoment = piece.profile.moment(high);
        if (highMass > lowMass) {
          // Rounding can put the mean square of a very thin slice outside it.
          const double least = low * high > 0 ? lesser(low * low, high * high) : 0;
          const double most = lesser(greater(low * low, high * high), 1 - 0x1p-40);
          const double square = lesser(greater((highMoment - lowMoment) / (highMass - lowMass), least), most);
          take(piece.share * (highMass - lowMass), piece.chord * squareRoot(1 - square));
        }
        low = high;
        lowMass = highMass;
        lowMoment = highMoment;
      }
    }

    /// Adds a piece's share of each of the cells in `range` to `shares`.
    KITH_HOST_DEVICE KITH_INLINE void divide(const Piece& piece, CellRange range, double* shares) const {
      if (nodes == nullptr) {
        for (i64 k = 0; k < range.size(); ++k) shares[k] += piece.share * evenShare;
        return;
      }
      const CellRange reached = centre.cellsWithin(radius * piece.chord, range);
      double below = piece.profile.mass(cutAt(piece, reached.begin));
      for (i64 cell = reached.begin; cell < reached.end; ++cell) {
        const double above = piece.profile.mass(cutAt(piece, cell + 1));
        shares[cell - range.begin] += piece.share * (above - below);
        below = above;
      }
    }
  };

  KITH_HOST_DEVICE i64 tileSide(int level) const {
    const auto side = [&](int inner) { return lesser(greater<i64>(extents_[inner].cells.size(), 1), kTileSide); };
    return level > 0 ? side(level) : kTileCells / (side(1) * side(2));
  }

  /// The axes on which no face cuts the kernel, and then the others from the finest to the coarsest. A cut loses
  /// accuracy with the width of the cuts before it, and the last is the quickest.
  Extent extents_[kGridAxes];
};

}  // namespace kith
