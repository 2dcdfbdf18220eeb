#include "io/plot/chart.hpp"

#include <fmt/format.h>

#include <array>

namespace kith::io {
namespace {

using Anchor = Canvas::Anchor;

/// Calls `mark(fraction, text)` at a few round values.
template <class Mark>
void forEachTick(const Axis& axis, const Mark& mark) {
  if (axis.length == 0) return;
  double step = std::pow(10, std::floor(std::log10(axis.length / 2)));
  step *= axis.length > 12 * step ? 5 : (axis.length > 6 * step ? 2 : 1);
  if (axis.logarithmic) step = std::max(step, 1.0);
  for (int i = 0; i < 10; ++i) {
    const double value = (std::ceil(axis.low / step) + i) * step + 0.0;  // never -0
    const double fraction = (value - axis.low) / axis.length;
    if (fraction <= 1 + 1e-9) mark(fraction, fmt::format("{:.6g}", axis.logarithmic ? std::pow(10, value) : value));
  }
}

}  // namespace

Colour heat(double level) {
  constexpr std::array<Colour, 6> kStops{
      {{2, 2, 12}, {45, 20, 95}, {130, 40, 120}, {215, 75, 85}, {250, 160, 70}, {255, 250, 205}}};
  const double scaled = std::clamp(level, 0.0, 1.0) * (kStops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(scaled), kStops.size() - 2);
  const auto mix = [&](std::uint8_t Colour::* channel) {
    const double share = scaled - static_cast<double>(below);
    return static_cast<std::uint8_t>(std::lerp(kStops[below].*channel, kStops[below + 1].*channel, share));
  };
  return {mix(&Colour::red), mix(&Colour::green), mix(&Colour::blue)};
}

void drawFrame(Canvas& canvas, const Rectangle& panel, const Axis& x, const Axis& y, const std::string& title) {
  constexpr int kTick = 8;
  for (const int top : {panel.top - 1, panel.bottom()}) canvas.fill({panel.left - 1, top, panel.width + 2, 1}, kInk);
  for (const int left : {panel.left - 1, panel.right()}) canvas.fill({left, panel.top, 1, panel.height}, kInk);
  forEachTick(x, [&](double fraction, const std::string& text) {
    const int column = panel.left + static_cast<int>(fraction * panel.width);
    canvas.fill({column - 1, panel.bottom(), 2, kTick}, kInk);
    canvas.text(column, panel.bottom() + 24, text, Anchor::centre, kInk);
  });
  forEachTick(y, [&](double fraction, const std::string& text) {
    const int row = panel.bottom() - static_cast<int>(fraction * panel.height);
    canvas.fill({panel.left - kTick, row - 1, kTick, 2}, kInk);
    canvas.text(panel.left - 14, row, text, Anchor::right, kInk);
  });
  canvas.text(panel.left + panel.width / 2, panel.top - 20, title, Anchor::centre, kInk);
  canvas.text(panel.left + panel.width / 2, panel.bottom() + 56, x.label, Anchor::centre, kInk);
  canvas.text(panel.left - 108, panel.top + panel.height / 2, y.label, Anchor::upward, kInk);
}

}  // namespace kith::io
