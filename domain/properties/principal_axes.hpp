// The eigenvalues and eigenvectors of a symmetric 3 x 3 matrix, by Jacobi's rotations. They take only square roots and
// quotients, which are rounded alike on every back end.
#pragma once

#include "src/device/portable.hpp"

namespace kith {

class PrincipalAxes {
 public:
  /// `tensor` holds xx, yy, zz, xy, yz and zx.
  KITH_HOST_DEVICE explicit PrincipalAxes(const double* tensor) {
    for (int i = 0; i < 3; ++i) {
      matrix_[i][i] = tensor[i];
      matrix_[i][(i + 1) % 3] = matrix_[(i + 1) % 3][i] = tensor[3 + i];
    }
    for (int step = 0; step < 3 * kSweeps; ++step) rotate(step % 3, (step + 1) % 3);
    order(0, 1);
    order(1, 2);
    order(0, 1);
  }

  /// These descend with `axis`, and are not negative.
  KITH_HOST_DEVICE double eigenvalue(int axis) const { return greater(matrix_[order_[axis]][order_[axis]], 0.0); }

  /// Of the unit vector along `axis` whose largest component is positive.
  KITH_HOST_DEVICE double component(int axis, int index) const {
    const double* const vector = vectors_[order_[axis]];
    double largest = 0;
    for (int i = 0; i < 3; ++i) largest = magnitude(vector[i]) > magnitude(largest) ? vector[i] : largest;
    return largest < 0 ? 0 - vector[index] : vector[index];
  }

 private:
  static constexpr int kSweeps = 8;  // the error is squared with each, and five reach rounding

  /// Turns the plane of axes p and q, so that the element between them vanishes.
  KITH_HOST_DEVICE void rotate(int p, int q) {
    const double between = matrix_[p][q];
    if (between == 0) return;
    const double cotangent = (matrix_[q][q] - matrix_[p][p]) / (2 * between);  // of twice the angle
    const double tangent = (cotangent < 0 ? -1 : 1) / (magnitude(cotangent) + squareRoot(cotangent * cotangent + 1));
    const double cosine = 1 / squareRoot(tangent * tangent + 1);
    const auto turn = [&](double& alongP, double& alongQ) {
      const double before = alongP;
      alongP = cosine * (before - tangent * alongQ);
      alongQ = cosine * (alongQ + tangent * before);
    };
    const int other = 3 - p - q;
    matrix_[p][p] -= tangent * between;
    matrix_[q][q] += tangent * between;
    matrix_[p][q] = matrix_[q][p] = 0;
    turn(matrix_[other][p], matrix_[other][q]);
    matrix_[p][other] = matrix_[other][p];
    matrix_[q][other] = matrix_[other][q];
    for (int i = 0; i < 3; ++i) turn(vectors_[p][i], vectors_[q][i]);
  }

  KITH_HOST_DEVICE void order(int first, int second) {
    if (eigenvalue(first) >= eigenvalue(second)) return;
    const int smaller = order_[first];
    order_[first] = order_[second];
    order_[second] = smaller;
  }

  double matrix_[3][3]{};
  double vectors_[3][3]{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  int order_[3]{0, 1, 2};
};

}  // namespace kith
