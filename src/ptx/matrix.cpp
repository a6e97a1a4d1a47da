#include "ptx/matrix.hpp"

#include <bit>

namespace warpsim::ptx {
namespace {

using Role = Fragment::Role;

std::optional<Fragment> fragment_of(const Instruction& instruction, Role role, Type type) {
  auto [m, n, k] = instruction.shape;
  if (role == Role::a && instruction.is_sparse()) k /= 2;
  const auto valid = [](int size, int low, int high) {
    return size >= low && size <= high && std::has_single_bit(static_cast<unsigned>(size));
  };
  if (!valid(m, 8, 32) || !valid(n, 8, 32) || !valid(k, 4, 256) || std::max(m, n) * k > 4096 ||
      m * n > 256 || bits_of(type) == 0 || bits_of(type) > 64 || type != element_of(type)) {
    return std::nullopt;
  }
  Fragment fragment{role, type, role == Role::b ? k : m, role == Role::a ? k : n};
  const int depth = role == Role::accumulator ? n : k;
  if (depth < 4 * fragment.elements_per_register()) return std::nullopt;
  const bool repeats =
      instruction.opcode == Opcode::wmma && type == Type::f16 && role != Role::accumulator;
  fragment.registers = repeats ? 8 : fragment.distinct_registers();
  return fragment;
}

std::optional<Fragment> quartered_fragment(const Instruction& instruction, Role role, Type type) {
  std::vector<std::string_view> layouts;
  std::ranges::copy_if(instruction.modifiers, std::back_inserter(layouts),
                       [](std::string_view word) { return word == "row" || word == "col"; });
  if (layouts.size() != 2 || (type != Type::f16 && type != Type::f32)) return std::nullopt;
  Fragment fragment{role, type, role == Role::b ? 16 : 32, role == Role::a ? 4 : 8};
  fragment.registers = fragment.distinct_registers();
  fragment.quarters = layouts[role == Role::b ? 1 : 0] == "row" ? Fragment::Quarters::by_rows
                                                                : Fragment::Quarters::by_columns;
  return fragment;
}

/// Within its own quarter.
Fragment::Position quartered_position(const Fragment& fragment, int lane, int index) {
  const int half = lane / 16 * 4;
  const int own = lane % 4;
  const bool by_rows = fragment.quarters == Fragment::Quarters::by_rows;
  using Position = Fragment::Position;
  if (fragment.role == Role::a)
    return by_rows ? Position{half + own, index} : Position{half + index, own};
  if (fragment.role == Role::b)
    return by_rows ? Position{own, half + index} : Position{index, half + own};
  if (fragment.type == Type::f16) return {half + own, index};
  return {half + (lane & 1) + (index & 2), (index & 4) + (lane & 2) + (index & 1)};
}

}  // namespace

Fragment::Position Fragment::position(int lane, int reg, int element) const {
  if (quarters != Quarters::no) {
    const auto [row, column] =
        quartered_position(*this, lane, reg * elements_per_register() + element);
    return {row + lane / 4 % 4 * (rows / 4), column};
  }
  const int quad = lane / 4;
  const int per_register = elements_per_register();
  if (role == Role::accumulator) {
    const int index = reg * per_register + element;
    const int tile = index / 2;
    return {quad + 8 * (tile % (rows / 8)), lane % 4 * 2 + index % 2 + 8 * (tile / (rows / 8))};
  }
  const int along = lane % 4 * per_register + element;
  const int span = 4 * per_register;
  if (role == Role::a) return {quad + 8 * (reg % (rows / 8)), along + span * (reg / (rows / 8))};
  return {along + span * (reg % (rows / span)), quad + 8 * (reg / (rows / span))};
}

std::optional<MatrixProduct> matrix_product(const Instruction& instruction) {
  std::array<Type, 4> types = instruction.types;
  // wmma names only the accumulators' types when the inputs are FP16.
  if (types[2] == Type::none) types = {types[0], Type::f16, Type::f16, types[1]};
  const bool is_sparse = instruction.is_sparse();
  const bool is_quartered = instruction.shape == MatrixShape{8, 8, 4} && types[1] == Type::f16;
  const auto fragment = is_quartered ? quartered_fragment : fragment_of;
  const auto d = fragment(instruction, Role::accumulator, types[0]);
  const auto a = fragment(instruction, Role::a, types[1]);
  const auto b = fragment(instruction, Role::b, types[2]);
  const auto c = fragment(instruction, Role::accumulator, types[3]);
  const int bits = bits_of(types[1]);
  if (is_sparse && (instruction.shape.m != 16 || bits < 4 || bits > 32 ||
                    (instruction.shape.k * bits != 256 && instruction.shape.k * bits != 512))) {
    return std::nullopt;
  }
  if (!d || !a || !b || !c || std::ssize(instruction.dst) != d->registers ||
      std::ssize(instruction.src) !=
          a->registers + b->registers + c->registers + (is_sparse ? 2 : 0)) {
    return std::nullopt;
  }
  return MatrixProduct{*d, *a, *b, *c, is_sparse};
}

std::optional<MatrixTransfer> matrix_transfer(const Instruction& instruction) {
  const Role role = instruction.has("a")   ? Role::a
                    : instruction.has("b") ? Role::b
                                           : Role::accumulator;
  const std::optional<Fragment> fragment = fragment_of(instruction, role, instruction.type());
  if (!fragment) return std::nullopt;
  const bool by_rows = instruction.has("row");
  const int line_elements = by_rows ? fragment->columns : fragment->rows;
  const MatrixTransfer transfer{*fragment, by_rows, by_rows ? fragment->rows : fragment->columns,
                                line_elements * bits_of(fragment->type) / 8,
                                by_rows == (role != Role::b)};
  const auto data = std::ssize(instruction.has("store") ? instruction.src : instruction.dst);
  const auto extra = data - fragment->registers;  // A store's address, and perhaps its stride.
  const bool counts_fit = instruction.has("store") ? extra == 1 || extra == 2 : extra == 0;
  if (!counts_fit || (!transfer.packed && bits_of(fragment->type) < 8)) return std::nullopt;
  return transfer;
}

}  // namespace warpsim::ptx
