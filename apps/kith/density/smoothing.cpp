#include "density/smoothing.hpp"

#include <cstdlib>

namespace kith::cli {
namespace {

std::vector<std::pair<std::string, SphKernel>> kernelNames() {
  return {{"cubic-spline", SphKernel::cubic_spline}, {"wendland-c2", SphKernel::wendland_c2},
          {"wendland-c4", SphKernel::wendland_c4},   {"wendland-c6", SphKernel::wendland_c6},
          {"top-hat", SphKernel::top_hat},           {"linear", SphKernel::linear},
          {"quadratic", SphKernel::quadratic},       {"gaussian", SphKernel::gaussian}};
}

std::string kernelName(SphKernel kernel) {
  const auto names = kernelNames();
  return std::ranges::find(names, kernel, [](const auto& name) { return name.second; })->first;
}

double positive(const std::string& text) {
  double value = 0;
  parse(text, value);
  require(value > 0, "must be positive, but is {}", text);
  return value;
}

}  // namespace

void Smoothing::declare(Options& options) {
  options.count("-k", "K", choice_.k, "The kernel falls to zero at the k-th neighbour (default: 32)");
  options.flag("--weighted", choice_.weighted, "K is the weighted number of neighbours that SPH codes solve for");
  options.custom(
      "--smoothing-length,--smoothing-lengths", "X|FIELD|file",
      [this](const std::string& text) { readLengthOption(text); },
      "In place of K: one length for all, a field, or those that the file's code stored");
  options.custom(
      "--length-factor", "F", [this](const std::string& text) { factor_ = positive(text); },
      "The kernel falls to zero at F times the field (default: by the file's code)");
  options.choice("--kernel", choice_.kernel, kernelNames(), "Default: cubic-spline");
  options.custom(
      "--gaussian-cutoff", "X", [this](const std::string& text) { choice_.gaussian_cutoff = positive(text); },
      "The Gaussian ends at so many standard deviations (default: 3)");
  options.exclusive("-k", "--smoothing-lengths");
  options.exclusive("--weighted", "--smoothing-lengths");
}

void Smoothing::readLengthOption(const std::string& text) {
  char* end = nullptr;
  std::strtod(text.c_str(), &end);
  if (*end == '\0') {
    choice_.length = positive(text);
  } else {
    fieldName_ = text;
  }
}

void Smoothing::validate(const CommonOptions& common) const {
  require(!factor_ || !fieldName_.empty(), "--length-factor needs --smoothing-lengths with a field, or with 'file'");
  require(!common.given.contains("--gaussian-cutoff") || choice_.kernel == SphKernel::gaussian,
          "--gaussian-cutoff needs --kernel gaussian");
  require(!choice_.weighted || choice_.kernel != SphKernel::top_hat,
          "a top-hat weighs all neighbours alike, so leave out --weighted");
}

void Smoothing::choose(const Input& input, const Input& owners) {
  if (areFromNeighbours()) input.requireNeighbours(choice_.k);
  if (!fieldName_.empty()) stored_.emplace(owners, fieldName_, factor_, choice_.kernel);
}

void Smoothing::read(Session& session) {
  if (stored_) lengths_ = session.phase("read", [&] { return stored_->read(); });
}

std::string Smoothing::describe() const {
  const std::string lengths = stored_ ? fmt::format("h = {} x {}", stored_->factor(),
                                                    stored_->areFromVolumes() ? "the cell's radius" : stored_->field())
                              : choice_.length
                                  ? fmt::format("h = {}", *choice_.length)
                                  : fmt::format("{}k = {}", choice_.weighted ? "weighted " : "", choice_.k);
  return fmt::format("{}, {}", lengths, kernelName(choice_.kernel));
}

std::string Smoothing::describeLengths() const {
  if (!areFromNeighbours()) return "Radius at which the kernel ends";
  return choice_.weighted ? "Radius of the kernel that holds a weighted number k of neighbours"
                          : "Distance to the k-th neighbour";
}

void Smoothing::record(Session& session, io::OutputFile* output) const {
  const auto set = [&](const char* name, const auto& value) {
    session.summary().set(name, value);
    if (output != nullptr) output->setParameter(name, value);
  };
  if (areFromNeighbours()) set("k", choice_.k);
  set("kernel", kernelName(choice_.kernel));
  if (choice_.weighted) set("weighted", std::int64_t{1});
  if (choice_.kernel == SphKernel::gaussian) set("gaussian_cutoff", choice_.gaussian_cutoff);
  if (choice_.length) set("smoothing_length", *choice_.length);
  if (!stored_) return;
  set("length_field", stored_->field());
  set("length_factor", stored_->factor());
}

}  // namespace kith::cli
