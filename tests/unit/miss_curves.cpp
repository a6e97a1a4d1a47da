// Reuse distances, against plain LRU caches of each size.

#include <catch2/catch.hpp>
#include <list>
#include <random>

#include "timing/observe/lru_stack.hpp"

namespace warpsim::timing {
namespace {

/// Returns whether the sector was there.
bool access(std::list<std::pair<Line, unsigned>>& cache, size_t capacity, Line line, int sector) {
  const auto found = std::ranges::find(cache, line, &std::pair<Line, unsigned>::first);
  const unsigned valid = found == cache.end() ? 0 : found->second;
  if (found != cache.end()) cache.erase(found);
  cache.emplace_front(line, valid | 1U << sector);
  if (cache.size() > capacity) cache.pop_back();
  return (valid >> sector & 1) != 0;
}

TEST_CASE("One stack tells which sectored LRU caches hit") {
  const size_t capacity = GENERATE(1, 2, 7, 64, 96, 256);
  std::mt19937 random(capacity);
  LruStack stack;
  std::list<std::pair<Line, unsigned>> cache;
  int wrong = 0;
  int hits = 0;
  for (int i = 0; i < 20000; ++i) {
    const Line line = random() % (1 + random() % 400);
    const auto sector = static_cast<int>(random() % kSectorsPerLine);
    const SizeClass need = std::exchange(stack.use(line)[sector], 0);
    const bool hit = access(cache, capacity, line, sector);
    hits += hit ? 1 : 0;
    wrong += hit != (need != kNoSize && lines_in(need) <= capacity) ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(hits > 0);
}

TEST_CASE("A size's class is the next step up") {
  for (uint64_t lines = 1; lines < uint64_t{1} << 32; lines += lines / 50 + 1) {
    const SizeClass size = size_class(lines);
    REQUIRE((size < kNoSize && lines_in(size) >= lines && lines_in(size - 1) < lines));
  }
}

}  // namespace
}  // namespace warpsim::timing
