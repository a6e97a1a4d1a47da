// mma and wmma.mma.

#include "exec/ops/tile_product.hpp"

namespace warpsim::exec {
namespace {

/// Hopper's mma has no FP8. ptxas widens each register's lower two elements to FP16 and then its
/// upper two, multiplies those starting from zero, and adds C last.
void add_widened(TileProduct product, Matrix& sums, const Factor& a, const Factor& b,
                 const TileProduct::Sparsity* sparsity) {
  product.pairs_first = true;
  product.core.group = std::min(product.core.group, product.core.depth / 2);
  const int count = product.shape.rows * product.core.columns;
  alignas(64) Matrix products;
  std::fill_n(products.begin(), count, 0);
  product.add_to(products, a, b, sparsity);
  for (int i = 0; i < count; ++i) sums[i] += products[i];
}

/// A sparse product has its metadata and their selector as sources.
void multiply(const Op& op, Warp& warp) {
  if (warp.active == 0) return;
  const MatrixOp& matrix = large_op<MatrixOp>(op, warp);
  const bool is_widened = is_byte_float(matrix.a.shape.type);
  Factor a, b;
  for (const auto& [fragment, factor] : {std::pair(&matrix.a, &a), std::pair(&matrix.b, &b)}) {
    const ptx::Fragment& shape = fragment->shape;
    unpack(warp, *fragment, factor->values);
    factor->weigh(shape.rows * shape.columns, is_widened ? Type::f16 : shape.type);
  }
  alignas(64) Matrix sums;
  unpack(warp, matrix.c, sums);
  const TileProduct product =
      tile_product(*warp.launch->machine, *matrix.site.instruction, matrix.a.shape, matrix.d.shape);
  const TileProduct::Sparsity metadata{{warp, op.sources[0]},
                                       Lanes<int32_t>(warp, op.sources[1])[0]};
  const auto* sparsity = matrix.b.shape.rows == 2 * matrix.a.shape.columns ? &metadata : nullptr;
  is_widened ? add_widened(product, sums, a, b, sparsity) : product.add_to(sums, a, b, sparsity);
  pack(warp, matrix.d, sums);
}

bool types_agree(const ptx::MatrixProduct& product, bool saturates) {
  const Type input = product.a.type;
  const auto accumulates = [&](Type type) {
    if (!ptx::is_float(input)) return type == Type::s32 && ptx::bits_of(input) <= 8;
    if (input == Type::f64) return type == Type::f64;
    return type == Type::f32 || (type == Type::f16 && (input == type || is_byte_float(input)));
  };
  const bool inputs_agree = is_byte_float(input) ? is_byte_float(product.b.type)
                            : ptx::is_float(input)
                                ? product.b.type == input
                                : ptx::bits_of(product.b.type) == ptx::bits_of(input);
  return accumulates(product.c.type) && accumulates(product.d.type) && inputs_agree &&
         !(saturates && ptx::is_float(input));
}

}  // namespace

void decode_matrix_product(Decoder& d) {
  const std::optional<ptx::MatrixProduct> product = ptx::matrix_product(d.instruction());
  if (!product || !types_agree(*product, d.has("satfinite"))) d.refuse();
  MatrixOp op;
  op.a = FragmentSlots::read(d, product->a, 0);
  op.b = FragmentSlots::read(d, product->b, product->a.registers);
  op.c = FragmentSlots::read(d, product->c, product->a.registers + product->b.registers);
  op.d = FragmentSlots::written(d, product->d);
  op.site.instruction = &d.instruction();
  for (FragmentSlots::LaneTable& columns : op.a.columns) {
    if (!is_byte_float(product->a.type)) break;
    for (uint32_t& k : columns) k = k % 4 / 2 * (product->a.columns / 2) + k / 4 * 2 + k % 2;
  }
  Sources sparsity{};
  for (size_t i = 0; product->is_sparse && i < 2; ++i)
    sparsity[i] = d.source(d.instruction().src.size() - 2 + i, Type::b32);
  const RoundingScope rounding(d);
  d.emit(vectorised<multiply>(), 0, sparsity, d.keep(std::move(op)));
}

}  // namespace warpsim::exec
