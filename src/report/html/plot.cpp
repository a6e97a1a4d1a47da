#include "report/html/plot.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpsim::report::html {
namespace {

using Style = Series::Style;

constexpr int kWidth = 400, kLeft = 54, kRight = 28, kTop = 10, kBottom = 40;
constexpr int kMostTicks = 6;

/// An axis laid along the pixels from `first` to `last`.
class Ruler {
 public:
  Ruler(const Axis& axis, std::vector<double> values, double first, double last)
      : ticks(axis.ticks), is_log_(axis.scale != Axis::Scale::linear), first_(first), last_(last) {
    values.append_range(axis.covers);
    if (values.empty()) values.push_back(1);
    const auto [low, high] = std::ranges::minmax(values);
    low_ = along(low);
    high_ = along(high);
    if (ticks.empty() && is_log_) {
      choose_powers(axis.scale == Axis::Scale::octaves ? 2 : 10);
    } else if (ticks.empty()) {
      ticks = round_ticks(high, kMostTicks);
      low_ = 0;
      high_ = ticks.back();
    }
  }

  double operator()(double value) const {
    return first_ +
           (last_ - first_) * (high_ == low_ ? 0.5 : (along(value) - low_) / (high_ - low_));
  }

  std::vector<double> ticks;

 private:
  double along(double value) const { return is_log_ ? std::log2(value) : value; }

  void choose_powers(double base) {
    const double unit = std::log2(base);
    const auto lowest = static_cast<int>(std::floor(low_ / unit + 1e-9));
    const int highest = std::max(static_cast<int>(std::ceil(high_ / unit - 1e-9)), lowest + 1);
    const int step = (highest - lowest) / kMostTicks + 1;
    for (int power = lowest; power <= highest; power += step)
      ticks.push_back(std::pow(base, power));
    low_ = lowest * unit;
    high_ = highest * unit;
  }

  bool is_log_;
  double first_, last_, low_, high_;
};

std::string frame(const Axis& x, const Axis& y, const Ruler& across, const Ruler& up, int height) {
  const int base = height - kBottom;
  std::string html;
  for (const double tick : up.ticks) {
    html += fmt::format(
        R"(<path d="M{0} {1:.1f}H{2}" stroke="#e2e5ea"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
        kLeft, up(tick), kWidth - kRight, kLeft - 6, escaped(y.label(tick)));
  }
  for (const double tick : across.ticks) {
    html += fmt::format(
        R"(<path d="M{0:.1f} {1}v4" stroke="#566070"/><text x="{0:.1f}" y="{1}" dy="17" text-anchor="middle">{2}</text>)",
        across(tick), base, escaped(x.label(tick)));
  }
  return html +
         fmt::format(
             R"svg(<path d="M{} {}H{}" stroke="#566070"/><text x="{}" y="{}" text-anchor="middle">{}</text>)svg"
             R"svg(<text transform="translate(11 {})rotate(-90)" text-anchor="middle">{}</text>)svg",
             kLeft, base, kWidth - kRight, (kLeft + kWidth - kRight) / 2, height - 5,
             escaped(x.title), (kTop + base) / 2, escaped(y.title));
}

std::string draw(const Series& series, const Ruler& across, const Ruler& up, int base) {
  std::string path;
  std::string dots;
  for (const Series::Point& point : series.points) {
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? "M" : "L", across(point.x), up(point.y));
    if (series.style != Style::dots && series.style != Style::dotted_line) continue;
    dots += wrapped(fmt::format(R"(circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" stroke="#fff")",
                                across(point.x), up(point.y), series.style == Style::dots ? 5 : 3.5,
                                series.colour),
                    element("title", point.tip));
  }
  if (series.style == Style::dots || path.empty()) return dots;
  const std::string area = fmt::format(R"(<path d="{}V{}H{:.1f}z" fill="{}" opacity=".15"/>)", path,
                                       base, across(series.points[0].x), series.colour);
  return fmt::format(
      R"({}<path d="{}" fill="none" stroke="{}" stroke-width="1.8" stroke-linejoin="round"{}/>{})",
      series.style == Style::area ? area : "", path, series.colour,
      series.style == Style::dashes ? R"( stroke-dasharray="5 4")" : "", dots);
}

}  // namespace

std::string with_prefix(double value, std::string_view unit) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P"};
  size_t power = 0;
  for (; value >= 999.5 && power + 1 < kPrefixes.size(); ++power) value /= 1000;
  return fmt::format("{:.3g}{}{}{}", value, unit.empty() ? "" : " ", kPrefixes[power], unit);
}

std::string compact(double value) { return with_prefix(value, ""); }

std::string size_label(double bytes) { return readable_bytes(std::llround(bytes)); }

std::vector<double> round_ticks(double high, int most) {
  if (high <= 0) return {0, 1};
  const double least_step = high / (most - 1) * (1 - 1e-9);
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  const double step = decade * (least_step <= 2 * decade     ? 2
                                : least_step <= 2.5 * decade ? 2.5
                                : least_step <= 5 * decade   ? 5
                                                             : 10);
  std::vector<double> ticks{0};
  while (ticks.back() < high * (1 - 1e-9))
    ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

std::string plot(const Axis& x, const Axis& y, const std::vector<Series>& all, int height) {
  std::vector<double> xs, ys;
  std::vector<Swatch> swatches;
  for (const Series& series : all) {
    if (!series.name.empty()) swatches.push_back({series.name, series.colour});
    for (const Series::Point& point : series.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  const Ruler across(x, xs, kLeft, kWidth - kRight);
  const Ruler up(y, ys, height - kBottom, kTop);
  std::string html = frame(x, y, across, up, height);
  for (const Series& series : all) html += draw(series, across, up, height - kBottom);
  return svg(kWidth, height, html) + (swatches.empty() ? "" : legend(swatches));
}

}  // namespace warpsim::report::html
