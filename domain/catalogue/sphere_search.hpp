// The search for one overdensity sphere. It first doubles until it is less dense than the threshold. It then shrinks to
// the radius that its mass would fill at the threshold. No radius in between can be dense enough, so repeating that
// finds the outermost one that is.
//
// A step is just as safe with a bound on the mass, and only the last needs the mass itself. So large steps take their
// bounds from whole nodes of the tree, and small ones from a profile of thin shells, which serves many steps at once.
// The bounds depend on the shape of the trees. The result does not, since more mass never fills a smaller radius.
#pragma once

#include "domain/catalogue/cube_root.hpp"
#include "domain/input/frame.hpp"
#include "domain/range/profiles.hpp"
#include "src/geometry/ball.hpp"

namespace kith::KITH_BACKEND {

enum class Stage { growing, shrinking, found };

template <class Real>
class Sphere {
 public:
  /// A negative mass gives an empty sphere.
  KITH_DEVICE Sphere(double threshold, double groupMass)
      : massOverCube_(kBallVolume * threshold),
        radius_(2 * radiusFor(groupMass)),
        stage_(groupMass < 0 ? Stage::found : Stage::growing) {}

  KITH_DEVICE Stage stage() const { return stage_; }
  KITH_DEVICE double radius() const { return radius_; }
  KITH_DEVICE double mass() const { return mass_; }

  /// What to weigh next, with `count` shells.
  KITH_DEVICE Shells<Real> shells(int count) const {
    const Real limit = limitOf<Real>(radius_);
    if (!isFinite(limit)) return {limit, limit, 0, 0};
    const double depth = lesser(depth_, count * widestShell_);
    const auto core = static_cast<Real>(greater(limit - depth, 0.0));
    const Real scale = core < limit ? count / (limit - core) : infinity<Real>();
    if (isFinite(scale)) return {core, limit, scale, 0};
    return {limit, limit, 0, static_cast<Real>(slack_ * limit)};
  }

  /// Takes all the steps that the mass `enclosed` in `shells` allows.
  KITH_DEVICE void update(const Shells<Real>& shells, const Enclosed& enclosed) {
    if (stage_ == Stage::growing) {
      if (const double filled = radiusFor(enclosed.least()); filled > radius_) {
        radius_ = 2 * (radius_ > 0 ? radius_ : filled);
        return;
      }
      if (enclosed.most(0) > enclosed.least() && radiusFor(enclosed.most(0)) > radius_) {
        slack_ = slack_ > kLeastSlack ? slack_ / 4 : 0;
        return;
      }
      stage_ = Stage::shrinking;
    }
    const int shell = shrink(shells, enclosed);
    const bool atLimit = limitOf<Real>(radius_) == shells.limit;
    mass_ = enclosed.most(shell);
    if (atLimit ? enclosed.least() == mass_ : shell > 0 && enclosed.most(shell - 1) == mass_) {
      stage_ = Stage::found;
    } else if (shell > 0) {
      lookCloser(shells, enclosed, shell);
    } else {
      lookDeeper(shells, enclosed);
    }
  }

 private:
  static constexpr double kBallVolume = unitBallVolume(3);

  // Only the speed depends on these.
  static constexpr double kFirstSlack = 0.6;  // enough to show that a sphere is twice as dense as the threshold
  static constexpr double kLeastSlack = 0.01;
  static constexpr double kShellsInAStep = 3;

  KITH_DEVICE double radiusFor(double held) const { return cubeRoot(held / massOverCube_); }

  /// Shrinks for as long as the bounds allow, and returns the shell that the radius ends in.
  KITH_DEVICE int shrink(const Shells<Real>& shells, const Enclosed& enclosed) {
    for (int last = -1;;) {
      const int shell = shells.holding(limitOf<Real>(radius_), enclosed.layout.shells);
      if (shell == last) return shell;
      radius_ = lesser(radius_, radiusFor(enclosed.most(shell)));
      last = shell;
    }
  }

  /// The steps have become smaller than a shell. Asks for thinner ones, down to the first edge that is dense enough.
  KITH_DEVICE void lookCloser(const Shells<Real>& shells, const Enclosed& enclosed, int shell) {
    const double width = 1.0 / shells.scale;
    double edge = 0;
    while (shell-- > 0) {
      edge = shells.core + shell * width;
      if (enclosed.most(shell) >= massOverCube_ * edge * squareRoot(edge)) break;
    }
    depth_ = shell >= 0 ? limitOf<Real>(radius_) - edge : infinity<double>();
    widestShell_ = width / 4;
    slack_ = 0;
  }

  /// The radius is in the core. Shells cost time for each point in them, and a plain step for each leaf on the sphere's
  /// surface. So shells pay once a step is shorter than the spacing of the points.
  KITH_DEVICE void lookDeeper(const Shells<Real>& shells, const Enclosed& enclosed) {
    const double step = static_cast<double>(shells.core) - limitOf<Real>(radius_);
    const double share = step > 0 && isFinite(step) ? step / shells.core : 0;
    const double spacings = share / 2 * cubeRoot(enclosed.pointsInCore() / kBallVolume);
    const bool large = spacings > 1;
    const double depth = shells.scale > 0 ? static_cast<double>(shells.limit) - shells.core : 0;
    slack_ = large ? share / 4 : 0;
    depth_ = large || share == 0 ? 0 : greater(2 * step, 8 * depth);
    widestShell_ = depth_ > 0 ? greater(step, shells.scale > 0 ? 1.0 / shells.scale : 0) / kShellsInAStep : 0;
  }

  double massOverCube_;  ///< At the threshold.
  double radius_;
  double mass_ = 0;
  double slack_ = kFirstSlack;  ///< As a share of the limit.
  double depth_ = 0;            ///< How far below the limit the shells should reach. This and the next are squares.
  double widestShell_ = 0;
  Stage stage_;
};

}  // namespace kith::KITH_BACKEND
