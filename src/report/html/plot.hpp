#pragma once

#include <cmath>
#include <cstdint>
#include <functional>

#include "report/html/markup.hpp"

namespace warpsim::report::html {

/// "1.5 GB/s".
std::string with_prefix(double value, std::string_view unit);
/// "1.5k", "20M" or "0.25".
std::string compact(double value);
std::string size_label(double bytes);

struct Axis {
  enum class Scale : uint8_t { linear, octaves, decades };

  std::string title;
  Scale scale = Scale::linear;
  std::function<std::string(double)> label = compact;
  /// It covers these as well as the data. A linear one without its own ticks also covers 0.
  std::vector<double> covers;
  std::vector<double> ticks;  ///< Round numbers are chosen if there are none.
};

struct Series {
  enum class Style : uint8_t { line, dashes, area, dots, dotted_line };
  struct Point {
    double x, y;
    std::string tip;  ///< Shown under the pointer.
  };

  std::string name;  ///< For the legend, if it is not empty.
  std::string_view colour;
  Style style;
  std::vector<Point> points;
};

/// An SVG drawing with its legend.
std::string plot(const Axis& x, const Axis& y, const std::vector<Series>& all, int height = 260);

/// Multiples of a round step, at most `most` of them, from 0 to `high` or just past it.
std::vector<double> round_ticks(double high, int most);

}  // namespace warpsim::report::html
