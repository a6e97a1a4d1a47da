#pragma once

#include "config/profile.hpp"
#include "stats/results.hpp"

namespace warpsim::report {

/// The results of a sweep.
struct Study {
  struct Point {
    std::vector<std::string> values;  ///< By column.
    std::string input;
    config::Profile profile;
    stats::Results results;
    std::string failure;  ///< Empty if it has results.
    bool has_curves = false;
  };

  /// "l2.size=5MiB sm.count=8".
  std::string describe(const Point& point) const;

  /// `input` and `gpu` if there are several, and then the varied keys.
  std::vector<std::string> columns;
  std::vector<Point> points;
};

/// For the terminal.
std::string table(const Study& study);
std::string csv(const Study& study);
std::string page(const Study& study);

}  // namespace warpsim::report
