#pragma once

#include "density/smoothing.hpp"
#include "density/sources.hpp"

namespace kith::cli {

/// The options of `kith density` that ask for a grid or a projection, and what becomes of that.
class Gridding {
 public:
  void declare(Options& options);
  void validate(const CommonOptions& common) const;

  bool isWanted() const { return !options_.cells.empty() || options_.project != Projection::none; }

  /// Checks the options against the input's metadata, and tries the plot's path. Collective.
  void choose(Session& session, const Input& input);

  double cells() const;  ///< In the whole grid.

  /// Fills the grid and reports on it. Writes it and draws it, if asked to. Collective.
  void run(Session& session, const Input& input, const Smoothing& smoothing, const Sources& sources,
           const Output& output);

 private:
  void readRegion(const std::string& text);
  void report(Session& session, const Grid& grid, const Smoothing& smoothing, const Sources& sources) const;
  void noteWideRegion(const Input& input, const Grid& grid, const Array& positions) const;
  void write(io::OutputFile& output, const Input& input, const Grid& grid, const Sources& sources) const;
  std::string draw(const Input& input, const Grid& grid, const Sources& sources) const;

  GridOptions options_;
  std::vector<double> centre_;
  std::vector<double> widths_;
  int axes_ = 0;  ///< Of the grid.
  std::string plotName_;
  std::optional<io::StagedFile> plot_;
};

}  // namespace kith::cli
