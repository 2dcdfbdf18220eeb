#include "domain/range/correlation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "src/geometry/ball.hpp"

namespace kith {
namespace {

/// The share of a periodic space that lies in each shell between the `edges`. NaN past half its shortest period.
std::vector<double> sharesOfShells(const std::vector<double>& edges, std::span<const double> periods) {
  const double halfBox = std::ranges::min(periods) / 2;
  const auto shareWithin = [&](double radius) {
    double share = unitBallVolume(static_cast<int>(periods.size()));
    for (const double period : periods) share *= radius / period;
    return share;
  };
  std::vector<double> shares;
  for (std::size_t bin = 0; bin + 1 < edges.size(); ++bin) {
    const bool fits = static_cast<float>(edges[bin + 1] / halfBox) <= 1;
    shares.push_back(fits ? shareWithin(edges[bin + 1]) - shareWithin(edges[bin]) : notANumber<double>());
  }
  return shares;
}

/// The share of the box that lies in a bin is the product of a factor for its row and one for its column.
struct Shares {
  std::vector<double> rows;
  std::vector<double> columns;
};

Shares sharesOfBins(const PairOptions& options, const Space<double>& space) {
  std::vector<double> periods(space.period.at, space.period.at + space.dimensions);
  if (!options.pi_edges.empty()) {
    const auto axis = static_cast<int>(options.line_of_sight);
    periods.erase(periods.begin() + axis);
    return {sharesOfShells(options.edges, periods), sharesOfShells(options.pi_edges, {space.period.at + axis, 1})};
  }
  Shares shares{sharesOfShells(options.edges, periods), {}};
  for (std::size_t i = 1; i < options.mu_edges.size(); ++i) {
    shares.columns.push_back(options.mu_edges[i] - options.mu_edges[i - 1]);
  }
  if (options.mu_edges.empty()) shares.columns = {1};
  return shares;
}

/// Integrates each row of `values` over the `edges` of its columns, once against each of some functions.
/// `integrals(edge)` gives an antiderivative of each function.
template <class Integrals>
std::vector<double> integrateRows(const std::vector<double>& values, const std::vector<double>& edges,
                                  Integrals integrals) {
  const std::size_t columns = edges.size() - 1;
  std::vector<double> results;
  for (std::size_t row = 0; row < values.size() / columns; ++row) {
    decltype(integrals(0.0)) sums{};
    for (std::size_t column = 0; column < columns; ++column) {
      const auto low = integrals(edges[column]);
      const auto high = integrals(edges[column + 1]);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[row * columns + column] * (high[i] - low[i]);
    }
    for (const double sum : sums) results.push_back(std::isnan(sum) ? notANumber<double>() : sum);
  }
  return results;
}

/// The integrals from 0 to `mu` of (2 l + 1) times the Legendre polynomials of orders l = 0, 2 and 4.
std::array<double, 3> legendreIntegrals(double mu) {
  const double square = mu * mu;
  return {mu, 2.5 * mu * (square - 1), 1.125 * mu * (square - 1) * (7 * square - 3)};
}

}  // namespace

void correlate(PairCounts& pairs, const PairOptions& options, const Space<double>& space, double allPairs) {
  if (std::isinf(*std::max_element(space.period.at, space.period.at + space.dimensions))) return;
  const auto [rows, columns] = sharesOfBins(options, space);
  for (std::size_t bin = 0; bin < pairs.counts.size(); ++bin) {
    const double found = pairs.weighted.empty() ? static_cast<double>(pairs.counts[bin]) : pairs.weighted[bin];
    const double expected = allPairs * (rows[bin / columns.size()] * columns[bin % columns.size()]);
    pairs.correlation.push_back(expected != 0 && !std::isnan(expected) ? found / expected - 1 : notANumber<double>());
  }

  if (!options.pi_edges.empty()) {
    pairs.projected_correlation =
        integrateRows(pairs.correlation, options.pi_edges, [](double pi) { return std::array{2 * pi}; });
  } else if (!options.mu_edges.empty() && options.mu_edges.front() == 0 && options.mu_edges.back() == 1) {
    pairs.multipoles = integrateRows(pairs.correlation, options.mu_edges, legendreIntegrals);
  }
}

}  // namespace kith
