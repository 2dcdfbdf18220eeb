#include "particles/input.hpp"

#include "api/bindings/box.hpp"
#include "io/snapshot/geometry.hpp"

namespace kith::cli {

std::string describeTypes(const std::vector<int>& types) {
  if (types.size() < 2) return "type " + joined(types);
  return fmt::format("types {} and {}", joined(std::vector(types.begin(), types.end() - 1)), types.back());
}

Input::Input(Session& session, const std::string& name, Measures measures)
    : io::Input(session.phase("read",
                              [&] {
                                return io::Input(session.world(), name,
                                                 {session.options().columns, measures == Measures::volumes},
                                                 session.options().precision,
                                                 [&session](const std::string& text) { session.inputNotice(text); });
                              })),
      session_(&session),
      measures_(measures) {}

Input::Input(Session& session, Measures measures, const std::vector<int>& defaultTypes)
    : Input(session, session.options().input, measures) {
  const CommonOptions& options = session.options();
  chooseTypes(options.types.empty() ? defaultTypes : options.types);
  chooseBox(options.box.empty() ? std::nullopt : std::optional(bindings::boxOf(options.box, dimensions())));
  session.summary().set("types", types());
}

std::optional<Input> Input::openSecond(const std::string& name, const std::vector<int>& types) {
  if (name.empty()) return std::nullopt;
  Input second(*session_, name, measures_);
  second.chooseTypes(types.empty() && second.isSnapshot() ? session_->options().types : types);
  require(second.dimensions() == dimensions(), "{} has {}, but {} has {}", name,
          counted(second.dimensions(), "dimension"), this->name(), dimensions());
  pairWith(second);
  session_->summary().set("second_types", second.types());
  return second;
}

std::string Input::describePoints(const char* noun) const {
  if (const io::Format format = description().format; io::holdsHaloes(format)) {
    return counted(total(), format == io::Format::groups ? "group" : "subhalo");
  }
  std::vector<int> held = types();
  std::erase_if(held, [&](int type) { return description().total({type}) == 0; });
  return counted(total(), noun) + (isSnapshot() && !held.empty() ? " of " + describeTypes(held) : "");
}

void Input::noteFlatness(const Array& positions) const {
  if (!session_->options().columns.empty()) return;
  const io::Extent extent(session_->world(), positions);
  if (extent.isFlat()) session_->inputNotice(extent.flatnessNotice());
}

void Input::requireNeighbours(std::int64_t k, bool excludeSelf) const {
  require(k <= total() - (excludeSelf ? 1 : 0), "k = {} is too large: {} has {}{}", k, name(),
          counted(total(), "point"), excludeSelf ? ", and each excludes itself" : "");
}

double Input::bytesOf(const std::string& name) const {
  if (name.empty()) return 0;
  return static_cast<double>(total()) * field(name).width * static_cast<double>(sizeOf(field(name).type));
}

io::Particles Input::read(io::ReadOptions options) const {
  return session_->phase("read", [&] { return readShare(std::move(options)); });
}

Tree Input::buildTree(const Array& positions) const {
  const auto build = [&] { return Tree(session_->context(), io::pointsOf(positions), {.box = box()}); };
  Tree tree = session_->phase("build", build, [&] { requireFinite(positions, types()); });
  session_->recordTree(tree, boxLengths(), describePoints());
  return tree;
}

Output Input::createOutput(const std::optional<Input>& second) const {
  const std::string& path = session_->options().output;
  if (path.empty()) return {};
  io::OutputOptions options{
      .inputs = description().files, .shards = session_->options().shards, .sync = session_->options().sync()};
  if (second) {
    const std::vector<std::string>& files = second->description().files;
    options.inputs.insert(options.inputs.end(), files.begin(), files.end());
  }
  if (io::namesTextTable(path)) {
    return {.table = std::make_unique<io::TextTable>(session_->world(), path, options.inputs, options.sync)};
  }
  auto output = std::make_unique<io::OutputFile>(session_->world(), path, options);
  output->setParameter("command", session_->options().command);
  output->setAttributes("/Parameters", parameters());
  if (second) {
    output->setParameter("second_input", second->name());
    output->setParameter("second_types", std::vector<std::int64_t>(second->types().begin(), second->types().end()));
  }
  return {.file = std::move(output)};
}

std::function<void()> finiteCheck(const std::optional<Input>& second, const io::Particles& particles) {
  if (!second) return {};
  return [&input = *second, &particles] { input.requireFinite(particles.positions, input.types()); };
}

}  // namespace kith::cli
