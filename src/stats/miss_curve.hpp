#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace warpsim::stats {

/// The miss rate of some accesses in a fully associative LRU cache of any size.
struct MissCurve {
  static constexpr int64_t kAlways = INT64_MAX;

  MissCurve& operator+=(const MissCurve& other);
  double miss_rate(int64_t bytes) const;

  double sectors = 0;
  /// How many of them miss in any cache that is smaller than so many bytes.
  std::map<int64_t, double> misses_below;
};

struct MissCurves {
  using ByBuffer = std::map<std::string, MissCurve>;

  MissCurves& operator+=(const MissCurves& other);

  ByBuffer l1, l2;
};

MissCurve all_buffers(const MissCurves::ByBuffer& curves);

}  // namespace warpsim::stats
