#include "particles/input.hpp"

#include <algorithm>
#include <cmath>

#include "api/bindings/box.hpp"
#include "io/snapshot/geometry.hpp"

namespace kith::cli {
namespace {

/// A box that is left out, or given in the wrong unit, changes the results and would show no other sign.
void noteDoubtfulBox(Session& session, const io::Description& file, const Box& box) {
  if (const auto notice = io::missingBoxNotice(file); notice && session.options().box.empty())
    session.inputNotice(*notice);
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const double stored = file.box.lengths[axis];
    if (stored > 0 && box.lengths[axis] > 0 && std::abs(box.lengths[axis] / stored - 1) > 1e-6) {
      return session.inputNotice(fmt::format("--box gives {} in place of the file's {}", box.lengths[axis], stored));
    }
  }
}

}  // namespace

Box chosenBox(const CommonOptions& options, int dimensions, const Box& fallback) {
  return options.box.empty() ? fallback : bindings::boxOf(options.box, dimensions);
}

std::string describeTypes(const std::vector<int>& types) {
  if (types.size() < 2) return "type " + joined(types);
  return fmt::format("types {} and {}", joined(std::vector(types.begin(), types.end() - 1)), types.back());
}

Input::Input(Session& session, const std::string& name, Measures measures)
    : session_(&session),
      name_(name),
      measures_(measures),
      snapshot_(session.phase("read",
                              [&] {
                                return io::Snapshot(session.world(), name,
                                                    {session.options().columns, measures == Measures::volumes});
                              })),
      precision_(description().precision) {
  session.inputNotices(description().notices);
  const io::Precision asked = session.options().precision;
  if (asked != io::Precision::automatic)
    precision_ = asked == io::Precision::float32 ? Scalar::float32 : Scalar::float64;
}

Input::Input(Session& session, Measures measures, const std::vector<int>& defaultTypes)
    : Input(session, session.options().input, measures) {
  chooseTypes(session.options().types.empty() ? defaultTypes : session.options().types);
  box_ = chosenBox(session.options(), dimensions(), description().box);
  noteDoubtfulBox(session, description(), box_);
  session.summary().set("types", std::vector<std::int64_t>(types_.begin(), types_.end()));
}

void Input::chooseTypes(const std::vector<int>& types) {
  const std::vector<int> present = description().presentTypes();
  types_ = types.empty() ? present : types;
  require(total() > 0 || present.empty(), "{} has no particles of type {}, only of type {}; choose with --types", name_,
          joined(types_, " or "), joined(present));
}

std::optional<Input> Input::openSecond(const std::string& name, const std::vector<int>& types) {
  if (name.empty()) return std::nullopt;
  Input second(*session_, name, measures_);
  second.chooseTypes(types.empty() && second.isSnapshot() ? session_->options().types : types);
  require(second.dimensions() == dimensions(), "{} has {}, but {} has {}", name,
          counted(second.dimensions(), "dimension"), name_, dimensions());
  if (second.precision_ != precision_) precision_ = second.precision_ = Scalar::float64;
  second.box_ = box_;
  second.boxInDoubt_ = boxInDoubt_;
  session_->summary().set("second_types", std::vector<std::int64_t>(second.types_.begin(), second.types_.end()));
  return second;
}

std::string Input::describePoints(const char* noun) const {
  if (const io::Format format = description().format; io::holdsHaloes(format)) {
    return counted(total(), format == io::Format::groups ? "group" : "subhalo");
  }
  std::vector<int> held = types_;
  std::erase_if(held, [&](int type) { return description().total({type}) == 0; });
  return counted(total(), noun) + (isSnapshot() && !held.empty() ? " of " + describeTypes(held) : "");
}

void Input::noteFlatness(const Array& positions) const {
  if (!session_->options().columns.empty()) return;
  const io::Extent extent(session_->world(), positions);
  if (extent.isFlat()) session_->inputNotice(extent.flatnessNotice());
}

void Input::requireNeighbours(std::int64_t k, bool excludeSelf) const {
  require(k <= total() - (excludeSelf ? 1 : 0), "k = {} is too large: {} has {}{}", k, name_, counted(total(), "point"),
          excludeSelf ? ", and each excludes itself" : "");
}

double Input::bytesOf(const std::string& name) const {
  if (name.empty()) return 0;
  return static_cast<double>(total()) * field(name).width * static_cast<double>(sizeOf(field(name).type));
}

io::Particles Input::read(io::ReadOptions options) const {
  if (options.types.empty()) options.types = types_;
  options.precision = precision_ == Scalar::float32 ? io::Precision::float32 : io::Precision::float64;
  return session_->phase("read", [&] {
    io::Particles particles = snapshot_.read(options);
    if (particles.positions && session_->options().box.empty() && box_ != Box::open() && !*boxInDoubt_) {
      const auto notice = io::Extent(session_->world(), particles.positions).misfitNotice(box_);
      if (notice) session_->inputNotice(*notice);
      *boxInDoubt_ = notice.has_value();
    }
    return particles;
  });
}

Tree Input::buildTree(const Array& positions) const {
  const auto build = [&] { return Tree(session_->context(), io::pointsOf(positions), {.box = box_}); };
  Tree tree = session_->phase("build", build, [&] { requireFinite(positions, types_); });
  session_->recordTree(tree, boxLengths(), describePoints());
  return tree;
}

void Input::requireFinite(const Array& positions, const std::vector<int>& types) const {
  comm::Communicator& world = session_->world();
  world.guard([&] {
    const std::int64_t first = world.offsets(positions.rows())[world.rank()];
    const std::int64_t goodValues = io::visitReals(positions, [](auto values) {
      return std::ranges::find_if_not(values, [](auto value) { return std::isfinite(value); }) - values.begin();
    });
    if (goodValues == positions.size()) return;
    std::int64_t index = first + goodValues / positions.columns();
    auto type = types.begin();
    while (index >= description().total({*type})) index -= description().total({*type++});
    fail(ErrorCode::invalid_argument, "{}: point {}{} has a coordinate that is NaN or infinite{}", name_, index,
         isSnapshot() ? fmt::format(" of type {}", *type) : "",
         precision_ == Scalar::float32 && description().precision == Scalar::float64 ? " in single precision" : "");
  });
}

std::unique_ptr<io::OutputFile> Input::createOutput(const std::string& path, const std::optional<Input>& second) const {
  if (path.empty()) return nullptr;
  io::OutputOptions options{
      .inputs = description().files, .shards = session_->options().shards, .sync = session_->options().sync()};
  if (second) {
    const std::vector<std::string>& files = second->description().files;
    options.inputs.insert(options.inputs.end(), files.begin(), files.end());
  }
  auto output = std::make_unique<io::OutputFile>(session_->world(), path, options);
  output->setParameter("command", session_->options().command);
  output->setParameter("input", name_);
  output->setParameter("types", std::vector<std::int64_t>(types_.begin(), types_.end()));
  output->setParameter("box", boxLengths());
  output->setParameter("precision", nameOf(precision_));
  if (!session_->options().columns.empty()) output->setParameter("columns", joined(session_->options().columns, ","));
  if (second) {
    output->setParameter("second_input", second->name_);
    output->setParameter("second_types", std::vector<std::int64_t>(second->types_.begin(), second->types_.end()));
  }
  return output;
}

std::function<void()> finiteCheck(const std::optional<Input>& second, const io::Particles& particles) {
  if (!second) return {};
  return [&input = *second, &particles] { input.requireFinite(particles.positions, input.types()); };
}

std::map<std::string, io::Attribute> noticeParameters(const Session& session) {
  if (session.inputNotices().empty()) return {};
  return {{"notices", joined(session.inputNotices(), "\n")}};
}

void commitOutput(Session& session, io::OutputFile* output, std::string_view linePrefix) {
  if (output == nullptr) return;
  for (const auto& [name, value] : noticeParameters(session)) output->setParameter(name, value);
  session.phase("write", [&] { output->commit(); });
  session.reportFile("output", session.options().output, linePrefix);
}

}  // namespace kith::cli
