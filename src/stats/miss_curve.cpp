#include "stats/miss_curve.hpp"

#include <algorithm>

namespace warpsim::stats {

MissCurve& MissCurve::operator+=(const MissCurve& other) {
  sectors += other.sectors;
  for (const auto& [bytes, misses] : other.misses_below) misses_below[bytes] += misses;
  return *this;
}

double MissCurve::miss_rate(int64_t bytes) const {
  double misses = 0;
  for (auto at = misses_below.upper_bound(bytes); at != misses_below.end(); ++at)
    misses += at->second;
  // Misses are scaled up from a part of the cache, so they can come to more than all.
  return sectors == 0 ? 0 : std::min(misses / sectors, 1.0);
}

MissCurves& MissCurves::operator+=(const MissCurves& other) {
  for (const auto& [buffer, curve] : other.l1) l1[buffer] += curve;
  for (const auto& [buffer, curve] : other.l2) l2[buffer] += curve;
  return *this;
}

MissCurve all_buffers(const MissCurves::ByBuffer& curves) {
  MissCurve total;
  for (const auto& entry : curves) total += entry.second;
  return total;
}

}  // namespace warpsim::stats
