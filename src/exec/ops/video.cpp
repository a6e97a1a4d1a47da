// The video instructions, which nvcc uses for its SIMD intrinsics. Each takes bytes or halves out
// of its sources, works on them in 64 bits, and merges or accumulates the results into a third.

#include <algorithm>

#include "exec/decoder.hpp"

namespace warpsim::exec {
namespace {

/// A part of a word, or of two words side by side.
struct Part {
  int bits = 32;
  int index = 0;
};

class VideoDecoder {
 public:
  explicit VideoDecoder(Decoder& d)
      : d_(d),
        name_(ptx::info_of(d.instruction().opcode).name),
        count_(name_.ends_with('2') || name_.ends_with('4') ? name_.back() - '0' : 1),
        compares_(name_.starts_with("vset")),
        result_is_signed_(!compares_ && ptx::is_signed(d.type())) {}

  void decode() {
    for (int i = 0; i < (compares_ ? 2 : 3); ++i) {
      if (d_.type(i) != Type::u32 && d_.type(i) != Type::s32) d_.refuse();
    }
    const Slot value = name_ == "vmad" ? multiply_add() : count_ == 1 ? scalar() : packed();
    d_.emit(lanewise([](int64_t a) { return static_cast<uint32_t>(a); }), d_.result(0, Type::b32),
            {value});
  }

 private:
  Slot number(int64_t value) { return d_.constant(value, Width::wide); }

  /// What the selector of written operand `position` names, lowest first. Empty if it has none.
  std::vector<Part> parts_of(size_t position, int words) const {
    const std::string_view selector = d_.instruction().selectors[position];
    std::vector<Part> parts;
    if (selector.empty()) return parts;
    const int bits = selector[0] == 'b' ? 8 : selector[0] == 'h' ? 16 : 0;
    for (size_t i = selector.size() - 1; i > 0; --i) parts.push_back({bits, selector[i] - '0'});
    const auto fits = [&](Part part) { return part.index >= 0 && part.index * bits < 32 * words; };
    const int expected = position == 0 ? std::clamp<int>(std::ssize(parts), 1, count_) : count_;
    if (bits == 0 || (count_ > 1 && bits * count_ != 32) || std::ssize(parts) != expected ||
        !std::ranges::all_of(parts, fits)) {
      d_.refuse("has a selector, '." + std::string(selector) + "', that does not fit it");
    }
    return parts;
  }

  Slot word(size_t source) {
    if (source >= d_.instruction().src.size()) d_.refuse("has too few operands");
    ptx::Operand operand = d_.instruction().src[source];
    if (name_ == "vmad") operand.negated = false;
    return d_.source(operand, Type::b32);
  }

  Slot extract(Slot holder, Part part, bool is_signed) {
    const auto extended = [](uint32_t a, uint64_t up, uint64_t down, int64_t kept) {
      return static_cast<int64_t>(uint64_t{a} << (up & 63)) >> (down & 63) & kept;
    };
    return d_.compute(extended,
                      {holder, number(64 - part.bits - part.index * part.bits % 32),
                       number(64 - part.bits), number(is_signed ? -1 : (1LL << part.bits) - 1)});
  }

  bool source_is_signed(size_t source) const {
    return ptx::is_signed(d_.type(source + (compares_ ? 0 : 1)));
  }

  /// Element `element` of source 0 or 1. A packed instruction may take it from either.
  Slot input(int source, int element) {
    const std::vector<Part> parts = parts_of(source + 1, count_ == 1 ? 1 : 2);
    const Part usual = count_ == 1 ? Part{} : Part{32 / count_, source * count_ + element};
    const Part part = parts.empty() ? usual : parts[element];
    return extract(word(count_ == 1 ? source : part.index / count_), part,
                   source_is_signed(source));
  }

  Slot operate(std::string_view name, Slot first, Slot second) {
    using T = int64_t;
    const auto is = [&](std::string_view stem) { return name.starts_with(stem); };
    const Sources in{first, second};
    if (is("add")) return d_.compute([](T a, T b) { return a + b; }, in);
    if (is("sub")) return d_.compute([](T a, T b) { return a - b; }, in);
    if (is("absdiff")) return d_.compute([](T a, T b) { return a < b ? b - a : a - b; }, in);
    if (is("min")) return d_.compute([](T a, T b) { return std::min(a, b); }, in);
    if (is("max")) return d_.compute([](T a, T b) { return std::max(a, b); }, in);
    if (is("avrg")) return d_.compute([](T a, T b) { return (a + b + (a + b >= 0)) >> 1; }, in);
    if (is("set")) {
      // One bit each for less, equal and greater.
      const auto holds = [](T a, T b, T outcomes) { return outcomes >> ((a >= b) + (a > b)) & 1; };
      return d_.compute(
          holds, {first, second, number(1 + d_.choice({"lt", "eq", "le", "gt", "ne", "ge"}))});
    }
    const Slot steps = d_.choice({"clamp", "wrap"}) == 0
                           ? operate("min", second, number(32))
                           : d_.compute([](T b) { return b & 31; }, {second});
    if (is("shr")) return d_.compute([](T a, T b) { return a >> (b & 63); }, {first, steps});
    // The intermediate result has 34 bits.
    return d_.compute([](T a, T b) { return a << (b & 63) << 30 >> 30; }, {first, steps});
  }

  Slot saturate(Slot value, int bits, bool is_signed) {
    if (!d_.has("sat")) return value;
    const int64_t lowest = is_signed ? -(1LL << (bits - 1)) : 0;
    return operate("min", operate("max", value, number(lowest)),
                   number(lowest + (1LL << bits) - 1));
  }

  Slot result_for(int element, int bits) {
    const Slot a = input(0, element);
    return saturate(operate(name_.substr(1), a, input(1, element)), bits, result_is_signed_);
  }

  Slot merge(Slot into, Slot value, Part part) {
    const int shift = part.index * part.bits;
    const auto insert = [](int64_t c, int64_t a, int64_t up, int64_t field) {
      return (c & ~field) | (a << (up & 63) & field);
    };
    return d_.compute(insert,
                      {into, value, number(shift), number(((1LL << part.bits) - 1) << shift)});
  }

  /// ptxas emulates these instructions, and on an H100 some forms do not give what the manual says.
  void refuse_if_unsettled(bool is_unsettled) const {
    if (is_unsettled)
      d_.refuse("is not supported in this form, on which cards and the manual disagree");
  }

  Slot scalar() {
    refuse_if_unsettled(!parts_of(0, 1).empty() ||
                        (!result_is_signed_ && d_.instruction().has_any({"min", "max"})));
    const Slot value = result_for(0, 32);
    if (d_.instruction().src.size() == 2) return value;
    constexpr std::array kCombinations{"add", "min", "max"};
    return operate(kCombinations[d_.choice({"add", "min", "max"})], value,
                   extract(word(2), {}, result_is_signed_));
  }

  Slot packed() {
    std::vector<Part> targets = parts_of(0, 1);
    if (targets.empty()) {
      for (int i = 0; i < count_; ++i) targets.push_back({32 / count_, i});
    }
    Slot total = extract(word(2), {}, false);
    for (const Part& target : targets) {
      const Slot value = result_for(target.index, target.bits);
      total = d_.has("add") ? operate("add", total, value) : merge(total, value, target);
    }
    return total;
  }

  Slot multiply_add() {
    const std::vector<ptx::Operand>& sources = d_.instruction().src;
    const bool negates = sources[0].negated != sources[1].negated;
    const bool is_signed =
        source_is_signed(0) || source_is_signed(1) || negates || sources[2].negated;
    const auto times = [](uint64_t a, uint64_t b) { return a * b; };
    const Slot a = input(0, 0);
    const Slot product = d_.compute(times, {a, input(1, 0)});
    Slot sum = operate(sources[2].negated ? "sub" : "add",
                       negates ? operate("sub", number(0), product) : product,
                       extract(word(2), {}, is_signed));
    if (d_.has("po")) sum = operate("add", sum, number(1));
    refuse_if_unsettled(!is_signed && d_.instruction().has_any({"sat", "shr7", "shr15"}));
    const Sources scaled{sum, number(d_.has("shr7") ? 7 : d_.has("shr15") ? 15 : 0)};
    return saturate(d_.compute([](int64_t x, int64_t n) { return x >> (n & 63); }, scaled), 32,
                    true);
  }

  Decoder& d_;
  std::string_view name_;
  int count_;  ///< Of the elements that it works on.
  bool compares_, result_is_signed_;
};

}  // namespace

void decode_video(Decoder& d) { VideoDecoder(d).decode(); }

}  // namespace warpsim::exec
