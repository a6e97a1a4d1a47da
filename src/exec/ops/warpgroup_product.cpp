// wgmma, which takes effect at once. Each warp computes its own 16 rows, eight columns at a time,
// from the fragments that ldmatrix would load.

#include <cstring>

#include "base/error.hpp"
#include "exec/ops/tile_product.hpp"
#include "exec/tensor_map.hpp"
#include "ptx/warpgroup.hpp"

namespace warpsim::exec {
namespace {

/// FP8 products are added this many at once, and fewer bits are kept than for other types.
constexpr int kByteFloatGroup = 32, kByteFloatFractionBits = 13;

struct WarpgroupOp : LargeOp {
  const ptx::Instruction* instruction = nullptr;
  ptx::WarpgroupProduct product;
  FragmentSlots a, b;
  std::vector<FragmentSlots> tiles;
  Slot a_descriptor = 0, b_descriptor = 0, keeps_sums = 0;
};

/// A matrix in shared memory, as its descriptor has it.
class SharedMatrix {
 public:
  SharedMatrix(Warp& warp, const WarpgroupOp& op, Slot descriptor, bool transposed)
      : warp_(warp), instruction_(*op.instruction), transposed_(transposed) {
    const uint64_t bits = Lanes<uint64_t>(warp, descriptor)[std::countr_zero(warp.active)];
    const auto bytes_at = [&](int bit) { return static_cast<uint32_t>(bits >> bit & 0x3FFF) << 4; };
    start_ = bytes_at(0);
    first_row_ = bits >> 49 & 7;
    width_ = bits >> 62 == 0 ? 16 : 256 >> (bits >> 62);
    const bool is_turned = transposed && width_ == 16;
    next_atom_ = bytes_at(is_turned ? 32 : 16);
    next_rows_ = bytes_at(is_turned ? 16 : 32);
  }

  /// Loads the eight rows of A, or columns of B, from `first` on: their `piece`th 16 bytes of K.
  void load(Slot slot, uint32_t first, uint32_t piece) const {
    const uint32_t rows = transposed_ ? piece : first / 8;
    const uint32_t byte = transposed_ ? 2 * first : 16 * piece;
    const uint32_t base = start_ + rows * next_rows_ + byte / width_ * next_atom_ + byte % width_;
    for (uint32_t row = 0; row < 8; ++row) {
      const uint32_t address = swizzled(base + row * width_, width_, first_row_);
      if (address + 16 > warp_.launch->shared_bytes) [[unlikely]]
        fail_outside(address);
      std::memcpy(warp_.at<std::byte>(slot) + size_t{16} * row,
                  warp_.block->shared_memory() + address, 16);
    }
    if (transposed_) transpose_halves(warp_.at<std::byte>(slot), warp_.at<std::byte>(slot));
  }

 private:
  [[noreturn, gnu::noinline]] void fail_outside(uint32_t address) const {
    fail(
        "{}: a descriptor of '{}' leads to shared address {:#x}, outside the {} bytes that there "
        "are",
        place_of(warp_, 0, instruction_), instruction_.mnemonic, address,
        warp_.launch->shared_bytes);
  }

  Warp& warp_;
  const ptx::Instruction& instruction_;
  bool transposed_;
  /// An atom is eight rows of `width_` bytes.
  uint32_t start_, first_row_, width_, next_atom_, next_rows_;
};

void read_a(const WarpgroupOp& op, Warp& warp, Factor& a) {
  const ptx::WarpgroupProduct& product = op.product;
  if (!product.a_in_registers) {
    const SharedMatrix matrix(warp, op, op.a_descriptor, product.a_transposed);
    for (uint32_t reg = 0; reg < op.a.slots.size(); ++reg)
      matrix.load(op.a.slots[reg], warp.index % 4 * 16 + reg % 2 * 8, reg / 2);
  }
  unpack(warp, op.a, a.values);
  const int count = product.a.rows * product.a.columns;
  for (int i = 0; product.negates_a != product.negates_b && i < count; ++i)
    a.values[i] = -a.values[i];
  a.weigh(count, product.a.type);
}

/// A sparse product has its metadata and their selector as sources.
void multiply_in_warpgroup(const Op& step, Warp& warp) {
  if (warp.active == 0) return;
  const auto& op = large_op<WarpgroupOp>(step, warp);
  Factor a, b;
  read_a(op, warp, a);
  TileProduct product =
      tile_product(*warp.launch->machine, *op.instruction, op.product.a, op.product.tile);
  if (is_byte_float(op.product.a.type)) {
    product.core.group = kByteFloatGroup;
    product.core.fraction_bits = kByteFloatFractionBits;
  }
  const TileProduct::Sparsity sparsity{{warp, step.sources[0]},
                                       Lanes<int32_t>(warp, step.sources[1])[0]};
  const SharedMatrix matrix(warp, op, op.b_descriptor, op.product.b_transposed);
  const bool keeps_sums = (warp.predicate(op.keeps_sums) & warp.active) != 0;
  for (uint32_t tile = 0; tile < op.tiles.size(); ++tile) {
    for (uint32_t reg = 0; reg < op.b.slots.size(); ++reg)
      matrix.load(op.b.slots[reg], 8 * tile, reg);
    unpack(warp, op.b, b.values);
    b.weigh(8 * op.product.depth, op.product.b_type);
    alignas(64) Matrix sums;
    keeps_sums ? unpack(warp, op.tiles[tile], sums) : void(std::fill_n(sums.begin(), 16 * 8, 0));
    product.add_to(sums, a, b, op.product.is_sparse ? &sparsity : nullptr);
    pack(warp, op.tiles[tile], sums);
  }
}

}  // namespace

void decode_warpgroup(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  if (d.choice({"mma_async", "fence", "commit_group", "wait_group"}) != 0)
    return d.expect_operands(0, d.has("wait_group") ? 1 : 0);
  const std::optional<ptx::WarpgroupProduct> product = ptx::warpgroup_product(instruction);
  if (!product) d.refuse();
  WarpgroupOp op;
  op.instruction = &instruction;
  op.product = *product;
  op.a = product->a_in_registers ? FragmentSlots::read(d, product->a, 0)
                                 : FragmentSlots::temporary(d, product->a);
  if (!product->a_in_registers) op.a_descriptor = d.source(0, Type::b64);
  op.b = FragmentSlots::temporary(
      d, {ptx::Fragment::Role::b, product->b_type, product->depth, 8, product->is_sparse ? 4 : 2});
  op.b_descriptor = d.source(product->b_descriptor, Type::b64);
  op.keeps_sums = d.source(product->keeps_sums, Type::pred);
  for (size_t first = 0; first < instruction.dst.size(); first += product->tile.registers)
    op.tiles.push_back(FragmentSlots::written(d, product->tile, first));
  Sources sparsity{};
  for (size_t i = 0; product->is_sparse && i < 2; ++i)
    sparsity[i] = d.source(product->b_descriptor + 1 + i, Type::b32);
  d.emit(vectorised<multiply_in_warpgroup>(), 0, sparsity, d.keep(std::move(op)));
}

}  // namespace warpsim::exec
