// The coding of trace items.

#include "trace/packing.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "trace/item_writer.hpp"

namespace warpsim::trace {
namespace {

using ptx::Space;

/// Few blocks and values, so that predictions both hold and fail.
std::vector<Word> random_items(std::mt19937& random) {
  const auto word = [&] { return static_cast<Word>(random() % 3 == 0 ? random() : random() % 2); };
  ItemWriter writer;
  for (int i = 0; i < 300; ++i) {
    const LaneMask lanes = ~word();
    writer.step(random() % 4, lanes, kMaxItemWords);
    const uint64_t base = uint64_t{word()} << 32 | word();
    std::array<Word, kWarpSize> offsets{};
    offsets[random() % 2] = word();
    const std::array<Wait, 1> waits{{{word(), word()}}};
    switch (random() % 5) {
      case 0: writer.value(lanes, word()); break;
      case 1: writer.pattern(Space::shared, lanes, {base, static_cast<int32_t>(word())}); break;
      case 2: writer.offsets(Space::global, lanes, base, offsets.data()); break;
      case 3: writer.addresses(Space::global, lanes, {base, word()}); break;
      default: writer.edges(waits, std::span(offsets).first(random() % 3));
    }
  }
  return {writer.words().begin(), writer.words().end()};
}

TEST_CASE("Chunks unpack to what was packed, one after another") {
  std::mt19937 random(GENERATE(range(0, 20)));
  const std::array chunks{random_items(random), std::vector<Word>(), random_items(random)};
  std::string packed;
  for (const auto& chunk : chunks) pack_chunk(chunk, packed);
  std::string_view rest = packed;
  for (const auto& chunk : chunks) {
    std::vector<Word> items;
    REQUIRE(unpack_chunk(rest, items));
    CHECK(items == chunk);
  }
  CHECK(rest.empty());
}

TEST_CASE("A regular loop takes a byte an item") {
  const auto bytes = [](uint64_t iterations) {
    ItemWriter writer;
    for (uint64_t i = 0; i < iterations; ++i) {
      writer.step(3, kAllLanes, kMaxItemWords);
      writer.pattern(Space::global, kAllLanes, {0x2000'0000'0000 + 4096 * i, 4});
      writer.pattern(Space::shared, kAllLanes, {64, 8});
    }
    std::string packed;
    pack_chunk(writer.words(), packed);
    return packed.size();
  };
  CHECK(bytes(60) - bytes(20) == 40 * 3);
}

TEST_CASE("A damaged chunk is refused, or gives items that are safe to read") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): it has to repeat.
  std::string packed;
  pack_chunk(random_items(random), packed);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = packed;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    std::string_view rest = damaged;
    std::vector<Word> items;
    if (!unpack_chunk(rest, items)) continue;
    bool well_formed = true;
    size_t at = 0;
    for (; at < items.size() && well_formed; at += Item(&items[at]).size())
      well_formed = Item(&items[at]).is_well_formed();
    REQUIRE((well_formed && at == items.size()));
  }
  std::string_view cut = std::string_view(packed).substr(0, packed.size() - 1);
  std::vector<Word> items;
  CHECK_FALSE(unpack_chunk(cut, items));
}

}  // namespace
}  // namespace warpsim::trace
