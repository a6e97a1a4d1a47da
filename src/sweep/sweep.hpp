#pragma once

#include "input/input.hpp"

namespace warpsim::sweep {

/// A what-if study: every combination of the varied keys' values.
class Sweep {
 public:
  /// Each of `variations` is "KEY=A,B,C". Every point's profile is checked here, before any runs.
  Sweep(const std::vector<std::string>& variations, sim::Options options);

  struct Outcome {
    std::string csv;
    std::string table;                  ///< For the terminal.
    std::vector<std::string> failures;  ///< One point's failure does not stop the others.
  };

  /// Executes the input once, and replays its trace for each point. A point that changes something
  /// that the execution saw is executed again.
  Outcome run(const input::Input& input) const;

 private:
  struct Point {
    std::vector<std::string> values;
    config::Profile profile;
  };
  struct PointResult {
    stats::Results results;
    std::string failure;
  };

  std::string describe(const Point& point) const;
  Outcome tabulate(const std::vector<PointResult>& results) const;

  sim::Options options_;
  std::vector<std::string> keys_;
  std::vector<Point> points_;
};

}  // namespace warpsim::sweep
