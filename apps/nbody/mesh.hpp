#pragma once

#include <fftw3-mpi.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <functional>
#include <vector>

namespace nbody {

using Vector = std::array<float, 3>;
using Position = Vector;

/// A periodic cubic mesh, cut along x into one slab of planes for each rank of MPI_COMM_WORLD.
/// Positions given to it must lie in this rank's slab.
class Mesh {
 public:
  Mesh(int side, double box);
  ~Mesh();
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;

  int side() const { return side_; }
  int firstPlane() const { return static_cast<int>(firstPlane_); }
  int planes() const { return static_cast<int>(planes_); }
  int ownerOf(const Position& position) const { return ownerOfPlane(cellOf(position[0])); }

  /// `x` counts from this rank's first plane.
  double& at(int x, int y, int z) { return values_[x * planeSize_ + std::size_t{2} * y * (side_ / 2 + 1) + z]; }

  void clear();

  /// Cloud-in-cell assignment, and its transpose.
  void deposit(const Position& position, double weight);
  double interpolate(const Position& position);

  /// Takes the values as a density contrast, and keeps its modes, each scaled by `filter(k)`. Collective.
  void transform(const std::function<double(double k)>& filter);

  /// Sets the values to one component of the field whose divergence is minus that contrast. This is both the
  /// Zel'dovich displacement and, up to a factor, gravity. `derivative(w)` stands for w, a mode's radians per cell.
  /// Collective.
  void solve(int axis, double (*derivative)(double w));

 private:
  int cellOf(float coordinate) const { return std::min(static_cast<int>(coordinate / cell_), side_ - 1); }
  int ownerOfPlane(int plane) const { return plane / planesPerRank_; }
  template <class Visit>
  void forEachCorner(const Position& position, Visit visit);
  template <class Visit>
  void forEachMode(Visit visit);
  void passPlane(const double* send, double* receive, bool upward) const;

  int side_;
  double cell_;
  int planesPerRank_ = 0;
  std::ptrdiff_t firstPlane_ = 0;
  std::ptrdiff_t planes_ = 0;
  std::size_t planeSize_;
  std::vector<double> values_;  ///< This rank's planes, and then a copy of the next rank's first.
  std::vector<std::complex<double>> potential_;
  fftw_plan forward_;
  fftw_plan backward_;
};

}  // namespace nbody
