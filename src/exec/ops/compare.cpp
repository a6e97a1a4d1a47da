// Comparison and selection.

#include "exec/ops/float_steps.hpp"

namespace warpsim::exec {
namespace {

enum class Relation : uint8_t { equal, differs, less, at_most, unordered };

/// Every comparison is a relation, perhaps with its operands swapped or its outcome inverted.
struct Comparison {
  std::string_view name;
  Relation relation;
  bool swaps = false, inverts = false;
};

Comparison comparison_of(const Decoder& d) {
  using enum Relation;
  // clang-format off
  constexpr auto kComparisons = std::to_array<Comparison>({
      {"eq", equal},                  {"ne", differs},
      {"lt", less},                   {"le", at_most},
      {"gt", less, true},             {"ge", at_most, true},
      {"lo", less},                   {"ls", at_most},
      {"hi", less, true},             {"hs", at_most, true},
      {"equ", differs, false, true},  {"neu", equal, false, true},
      {"ltu", at_most, true, true},   {"leu", less, true, true},
      {"gtu", at_most, false, true},  {"geu", less, false, true},
      {"num", unordered, false, true}, {"nan", unordered}});
  // clang-format on
  for (const Comparison& comparison : kComparisons) {
    if (d.has(comparison.name)) return comparison;
  }
  d.refuse("lacks a comparison such as .eq");
}

/// The argument holds the lanes to invert.
template <typename T, typename Test>
void compare(const Op& op, Warp& warp) {
  const Lanes<T> a(warp, op.sources[0]);
  const Lanes<T> b(warp, op.sources[1]);
  warp.set_predicate(op.result,
                     lanes_where([&](int l) { return Test{}(a[l], b[l]); }) ^ op.argument);
}

struct Differs {
  bool operator()(auto a, auto b) const { return (a < b) | (b < a); }
};
struct Unordered {
  bool operator()(auto a, auto b) const { return std::isunordered(a, b); }
};

template <typename T>
Handler comparer(const Decoder& d, const Comparison& comparison) {
  switch (comparison.relation) {
    case Relation::equal: return vectorised<compare<T, std::equal_to<>>>();
    case Relation::differs: return vectorised<compare<T, Differs>>();
    case Relation::less: return vectorised<compare<T, std::less<>>>();
    case Relation::at_most: return vectorised<compare<T, std::less_equal<>>>();
    case Relation::unordered:
      if constexpr (std::is_floating_point_v<T>) return vectorised<compare<T, Unordered>>();
  }
  d.refuse();
}

/// Compares `part` of the first two sources into `result`, and folds in the third.
void emit_comparison(Decoder& d, Slot result, Type type, int part, bool inverted) {
  const Comparison comparison = comparison_of(d);
  Handler handler = nullptr;
  Sources sources{};
  for (size_t i = 0; i < 2; ++i) {
    sources[i] = ptx::is_float(type) ? float_source(d, i, type, part) : d.source(i, type);
  }
  if (ptx::is_float(type)) {
    handler = type == Type::f32 ? comparer<float>(d, comparison) : comparer<double>(d, comparison);
  } else {
    d.with_integer(type, [&]<typename T>(T) { handler = comparer<T>(d, comparison); });
  }
  if (comparison.swaps) std::swap(sources[0], sources[1]);
  const bool combines = d.instruction().src.size() > 2;
  const Slot outcome = combines ? d.temporary(Width::predicate) : result;
  d.emit(handler, outcome, sources, comparison.inverts != inverted ? kAllLanes : 0);
  if (combines) {
    d.emit(predicate_logic(d.choice({"and", "or", "xor"})), result,
           {outcome, d.source(2, Type::pred)});
  }
}

void decode_set_predicate(Decoder& d) {
  const size_t results = d.instruction().dst.size();
  if (results == 1) return emit_comparison(d, d.result(0, Type::pred), d.type(), 0, false);
  // The second result is the upper half's outcome, or else the opposite of the first.
  const bool packed = parts_of(d.type()) == 2;
  const Slot first = d.temporary(Width::predicate);
  emit_comparison(d, first, d.type(), 0, false);
  emit_comparison(d, d.result(1, Type::pred), d.type(), packed ? 1 : 0, !packed);
  d.copy(d.result(0, Type::pred), first, Width::predicate);
}

void emit_select(Decoder& d, Slot result, Type type, const Sources& sources) {
  d.with_bits(type, [&]<typename T>(T) {
    d.emit(lanewise([](T a, T b, bool first) { return first ? a : b; }), result, sources);
  });
}

void decode_set(Decoder& d) {
  const Type type = d.type(0);
  const int parts = parts_of(d.type(1));
  const uint32_t truth = ptx::is_float(type) ? format_of(ptx::element_of(type)).encode(1.0)
                         : parts == 2        ? 0xFFFF
                                             : ~0U;
  std::array<Slot, 2> values{};
  for (int part = 0; part < parts; ++part) {
    const Slot outcome = d.temporary(Width::predicate);
    emit_comparison(d, outcome, d.type(1), part, false);
    values[part] = d.temporary(Width::word);
    emit_select(d, values[part], Type::b32, {d.constant(truth), d.constant(0), outcome});
  }
  write_parts(d, parts == 2 ? d.type(1) : Type::b32, values);
}

}  // namespace

void decode_compare(Decoder& d) {
  const Opcode opcode = d.instruction().opcode;
  if (opcode == Opcode::setp) return decode_set_predicate(d);
  if (opcode == Opcode::set) return decode_set(d);
  Slot condition = 0;
  if (opcode == Opcode::selp) {
    condition = d.source(2, Type::pred);
  } else if (d.type(1) == Type::f32) {
    condition = d.compute([](float c) { return c >= 0; }, {float_source(d, 2, Type::f32)});
  } else {
    condition = d.compute([](int32_t c) { return c >= 0; }, {d.source(2, Type::s32)});
  }
  emit_select(d, d.result(0, d.type()), d.type(),
              {d.source(0, d.type()), d.source(1, d.type()), condition});
}

}  // namespace warpsim::exec
