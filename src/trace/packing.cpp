#include "trace/packing.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace warpsim::trace {
namespace {

/// The bits of an item's first byte say which of its parts follow. The rest are as predicted.
enum Part : uint8_t { kHeader = 1, kLanes = 2, kBase = 4, kBody = 8, kNarrowBody = 16 };

/// Those of a chunk, which are at least one byte for each item.
constexpr size_t kMostWordsPerByte = 255;

bool has_base(Item item) {
  return item.kind() == ItemKind::pattern || item.kind() == ItemKind::offsets ||
         item.kind() == ItemKind::box;
}

/// What each place in the code left last time. A place is a block and a position in it.
class Predictor {
 public:
  struct Place {
    const Word* item;
    uint64_t base, step;
  };

  /// A place that is new in this chunk takes after the latest access.
  Place& next() {
    Place& place = places_[index_];
    uint64_t& seen = seen_[index_ / 64];
    if ((seen >> index_ % 64 & 1) == 0) place = latest_access_;
    seen |= uint64_t{1} << index_++ % 64;
    return place;
  }

  void learn(Place& place, const Word* words) {
    const Item item(words);
    place.item = words;
    if (item.kind() == ItemKind::step) index_ = item.block() * 0x9E3779B1 >> 24;
    if (!has_base(item)) return;
    place.step = item.base() - std::exchange(place.base, item.base());
    latest_access_ = {words, place.base, 0};
  }

 private:
  static constexpr std::array<Word, 2> kNothing{};

  std::array<Place, 256> places_;
  std::array<uint64_t, 4> seen_{};
  Place latest_access_{kNothing.data(), 0, 0};
  uint8_t index_ = 0;
};

void put_number(char*& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
}

template <typename T>
void put(char*& out, T value) {
  std::memcpy(out, &value, sizeof value);
  out += sizeof value;
}

bool same_words(const Word* a, const Word* b, size_t count) {
  if (count > 2) return std::memcmp(a, b, count * sizeof(Word)) == 0;
  return count == 0 || (a[0] == b[0] && a[count - 1] == b[count - 1]);
}

Part put_body(char*& out, std::span<const Word> body) {
  Word all = 0;
  for (const Word word : body) all |= word;
  if (all > UINT16_MAX) {
    out = static_cast<char*>(mempcpy(out, body.data(), body.size_bytes()));
    return kBody;
  }
  for (const Word word : body) put(out, static_cast<uint16_t>(word));
  return kNarrowBody;
}

/// Reads zeros past the end, and remembers that it did.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest(bytes) {}

  void copy(void* to, size_t bytes) {
    is_good &= bytes <= rest.size();
    if (!is_good) return;
    std::memcpy(to, rest.data(), bytes);
    rest.remove_prefix(bytes);
  }
  template <typename T>
  T take() {
    T value{};
    copy(&value, sizeof value);
    return value;
  }
  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = take<uint8_t>();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  std::string_view rest;
  bool is_good = true;
};

}  // namespace

void pack_chunk(std::span<const Word> items, std::string& out) {
  thread_local std::vector<char> scratch;
  scratch.resize(std::max(scratch.size(), 2 * items.size_bytes() + 16));
  char* end = scratch.data();
  put_number(end, items.size());
  Predictor predictor;
  for (const Word* at = items.data(); at != items.data() + items.size(); at += Item(at).size()) {
    const Item item(at);
    Predictor::Place& place = predictor.next();
    char* const first_byte = end++;
    int parts = 0;
    if (at[0] != place.item[0]) parts |= kHeader, put_number(end, at[0]);
    if (at[1] != place.item[1]) parts |= kLanes, put(end, at[1]);
    const size_t body = has_base(item) ? 4 : 2;
    if (has_base(item) && item.base() != place.base + place.step) {
      const auto miss = static_cast<int64_t>(item.base() - place.base);
      parts |= kBase;
      put_number(end, static_cast<uint64_t>(miss) << 1 ^ static_cast<uint64_t>(miss >> 63));
    }
    if (item.size() > body &&
        ((parts & kHeader) != 0 || !same_words(at + body, place.item + body, item.size() - body))) {
      parts |= put_body(end, {at + body, at + item.size()});
    }
    *first_byte = static_cast<char>(parts);
    predictor.learn(place, at);
  }
  out.append(scratch.data(), end);
}

bool unpack_chunk(std::string_view& packed, std::vector<Word>& items) {
  Reader in(packed);
  const uint64_t words = in.number();
  if (words > in.rest.size() * kMostWordsPerByte) return false;
  items.reserve(items.size() +
                words);  // Exactly, since thousands of warps each have such a buffer.
  items.resize(items.size() + words);
  Word* const end = items.data() + items.size();
  Predictor predictor;
  for (Word* at = end - words; at != end; at += Item(at).size()) {
    const Item item(at);
    Predictor::Place& place = predictor.next();
    const auto parts = in.take<uint8_t>();
    at[0] = (parts & kHeader) != 0 ? in.number() : place.item[0];
    if (item.size() < 2 || item.size() > end - at) return false;
    at[1] = (parts & kLanes) != 0 ? in.take<Word>() : place.item[1];
    if ((parts & (kHeader | kLanes)) != 0 && !item.is_well_formed()) return false;
    Word* body = at + 2;
    if (has_base(item)) {
      const uint64_t miss = (parts & kBase) != 0 ? in.number() : 0;
      const uint64_t base =
          place.base + ((parts & kBase) != 0 ? miss >> 1 ^ -(miss & 1) : place.step);
      std::memcpy(body, &base, sizeof base);
      body += 2;
    }
    const size_t count = at + item.size() - body;
    if ((parts & kBody) != 0) {
      in.copy(body, count * sizeof(Word));
    } else if ((parts & kNarrowBody) != 0) {
      std::array<uint16_t, kMostWordsPerByte> narrow;
      in.copy(narrow.data(), count * sizeof(uint16_t));
      if (in.is_good) std::copy_n(narrow.begin(), count, body);
    } else if (count > 0) {
      if (at[0] != place.item[0]) return false;
      const Word* known = place.item + (body - at);
      count == 2 ? std::memcpy(body, known, 2 * sizeof(Word))
                 : std::memcpy(body, known, count * sizeof(Word));
    }
    predictor.learn(place, at);
  }
  packed = in.rest;
  return in.is_good;
}

}  // namespace warpsim::trace
