// mma and wmma.mma. Every element type fits a double exactly, so all are unpacked into doubles.

#include "exec/ops/float_steps.hpp"
#include "exec/ops/matrix.hpp"
#include "exec/tensor_core.hpp"

namespace warpsim::exec {
namespace {

/// Row by row.
using Matrix = std::array<double, 4096>;

template <typename Word, typename Decode>
void unpack_with(const Warp& warp, const FragmentSlots& fragment, Matrix& matrix, Decode decode) {
  const int per_register = fragment.shape.elements_per_register();
  const int bits = ptx::bits_of(fragment.shape.type);
  const uint32_t pitch = fragment.shape.columns;
  for (size_t i = 0; i < fragment.rows.size(); ++i) {
    const Lanes<Word> words(warp, fragment.slots[i / per_register]);
    const int shift = static_cast<int>(i % per_register) * bits;
    alignas(64) std::array<double, kWarpSize> values;
    alignas(64) std::array<uint32_t, kWarpSize> places;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      values[lane] = decode(words[lane] >> shift);
      places[lane] = fragment.rows[i][lane] * pitch + fragment.columns[i][lane];
    }
    for (int lane = 0; lane < kWarpSize; ++lane) matrix[places[lane]] = values[lane];
  }
}

void unpack(const Warp& warp, const FragmentSlots& fragment, Matrix& matrix) {
  const Type type = fragment.shape.type;
  if (type == Type::f64) {
    return unpack_with<uint64_t>(warp, fragment, matrix,
                                 [](uint64_t w) { return std::bit_cast<double>(w); });
  }
  if (type == Type::f32 || type == Type::tf32) {
    const uint32_t kept = type == Type::f32 ? ~0U : ~0U << 13;
    return unpack_with<uint32_t>(warp, fragment, matrix,
                                 [kept](uint32_t w) { return std::bit_cast<float>(w & kept); });
  }
  if (ptx::is_float(type)) {
    return unpack_with<uint32_t>(warp, fragment, matrix, [format = format_of(type)](uint32_t w) {
      return format.decode(w);
    });
  }
  const int spare = 32 - ptx::bits_of(type);
  const auto kept = static_cast<int32_t>(ptx::is_signed(type) ? ~0U : ~0U >> spare);
  unpack_with<uint32_t>(warp, fragment, matrix, [=](uint32_t w) {
    return static_cast<int32_t>(w << spare) >> spare & kept;
  });
}

void pack(Warp& warp, const FragmentSlots& fragment, const Matrix& matrix) {
  const auto at = [&](size_t element, int lane) {
    return matrix[fragment.rows[element][lane] * fragment.shape.columns +
                  fragment.columns[element][lane]];
  };
  for (size_t reg = 0; reg < fragment.slots.size(); ++reg) {
    const Slot slot = fragment.slots[reg];
    switch (fragment.shape.type) {
      case Type::f64: write_lanes(warp, slot, [&](int l) { return at(reg, l); }); break;
      case Type::f32:
        write_lanes(warp, slot, [&](int l) { return canonical(static_cast<float>(at(reg, l))); });
        break;
      case Type::s32:
        write_lanes(warp, slot,
                    [&](int l) { return static_cast<uint32_t>(static_cast<int64_t>(at(reg, l))); });
        break;
      default:
        write_lanes(warp, slot, [&](int l) {
          return kHalf.encode(at(2 * reg, l)) | kHalf.encode(at(2 * reg + 1, l)) << 16;
        });
    }
  }
}

/// Some rows of A, all of B that they meet, and their sums.
struct Operands {
  int rows;
  const double *a, *b;
  double* sums;
};

void multiply_on_tensor_core(const MatrixOp& op, const Machine& machine, const Operands& in) {
  const int depth = op.a.shape.columns;
  const int columns = op.b.shape.columns;
  const Type type = op.a.shape.type;
  // TF32 elements are twice as wide, and wmma feeds them in four at a time.
  const int most = op.site.instruction->opcode == Opcode::wmma ? 4 : depth;
  const int group =
      type == Type::tf32 ? std::clamp(machine.tensor_group / 2, 1, most) : machine.tensor_group;
  const TensorCore core{
      in.rows, columns, depth, group, machine.tensor_fraction_bits, op.d.shape.type == Type::f16};
  alignas(64) Matrix a_weights, b_weights;
  const SmallFloat format = format_of(type);
  for (int i = 0; i < in.rows * depth; ++i) a_weights[i] = WeightedMatrix::weight(in.a[i], format);
  for (int i = 0; i < depth * columns; ++i) b_weights[i] = WeightedMatrix::weight(in.b[i], format);
  core.accumulate(in.sums, {in.a, a_weights.data()}, {in.b, b_weights.data()});
}

/// FP64 is a chain of fused multiply-adds, and so, exactly, are the integer types.
void multiply_in_order(const MatrixOp& op, const Operands& in) {
  const ptx::Instruction& instruction = *op.site.instruction;
  const int depth = op.a.shape.columns;
  const int columns = op.b.shape.columns;
  const bool counts_differences = instruction.has("xor");
  for (int row = 0; row < in.rows; ++row) {
    for (int k = 0; k < depth; ++k) {
      const double x = in.a[row * depth + k];
      for (int n = 0; n < columns; ++n) {
        const double y = in.b[k * columns + n];
        double& sum = in.sums[row * columns + n];
        sum = counts_differences ? sum + std::abs(x - y) : std::fma(x, y, sum);
      }
    }
  }
  if (!instruction.has("satfinite")) return;
  for (int i = 0; i < in.rows * columns; ++i)
    in.sums[i] = std::clamp(in.sums[i], -0x1p31, 0x1p31 - 1);
}

/// The row of B that an element of a sparse A meets. A row of A is chunks of four units, of which
/// it stores two, and `metadata` has two bits for each to say which.
int sparse_partner(const ptx::Fragment& a, const Lanes<uint32_t>& metadata, int selector, int row,
                   int element) {
  const int bits = ptx::bits_of(a.type);
  const int unit_bits = bits >= 16 ? 16 : 8;
  const int unit = element * bits / unit_bits;
  const int lanes = a.columns * bits / unit_bits / 8;  // Of each four, those that hold metadata.
  const int lane = bits >= 16 ? unit / 8 : unit / 16 * 2 + row / 8;
  const int field = bits >= 16 ? unit % 8 + row / 8 * 8 : unit % 16;
  const auto kept =
      static_cast<int>(metadata[row % 8 * 4 + (selector * lanes + lane) % 4] >> 2 * field & 3);
  return ((unit / 2 * 4 + kept) * unit_bits + element * bits % unit_bits) / bits;
}

/// A sparse product has its metadata and their selector as sources.
void multiply(const Op& op, Warp& warp) {
  if (warp.active == 0) return;
  const MatrixOp& product = large_op<MatrixOp>(op, warp);
  const ptx::Fragment& shape = product.a.shape;
  alignas(64) Matrix a, b, sums, partners;
  unpack(warp, product.a, a);
  unpack(warp, product.b, b);
  unpack(warp, product.c, sums);

  const bool is_sparse = product.b.shape.rows == 2 * shape.columns;
  const bool is_quartered = shape.quarters != ptx::Fragment::Quarters::no;
  const int rows = is_sparse ? 1 : is_quartered ? shape.rows / 4 : shape.rows;
  const size_t depth = shape.columns;
  const size_t columns = product.b.shape.columns;
  for (int row = 0; row < shape.rows; row += rows) {
    Operands operands{rows, &a[row * depth], b.data(), &sums[row * columns]};
    if (is_quartered) operands.b += row / rows * depth * columns;
    for (int k = 0; is_sparse && k < shape.columns; ++k) {
      const int partner = sparse_partner(shape, {warp, op.sources[0]},
                                         Lanes<int32_t>(warp, op.sources[1])[0] & 3, row, k);
      std::copy_n(&b[partner * columns], columns, &partners[k * columns]);
      operands.b = partners.data();
    }
    ptx::is_float(shape.type) && shape.type != Type::f64
        ? multiply_on_tensor_core(product, *warp.launch->machine, operands)
        : multiply_in_order(product, operands);
  }
  pack(warp, product.d, sums);
}

bool types_agree(const ptx::MatrixProduct& product, bool saturates) {
  const Type input = product.a.type;
  const auto accumulates = [&](Type type) {
    if (!ptx::is_float(input)) return type == Type::s32 && ptx::bits_of(input) <= 8;
    if (input == Type::f64) return type == Type::f64;
    return ptx::bits_of(input) >= 16 && (type == Type::f32 || (type == Type::f16 && input == type));
  };
  return accumulates(product.c.type) && accumulates(product.d.type) &&
         (ptx::is_float(input) ? product.b.type == input && !saturates
                               : ptx::bits_of(product.b.type) == ptx::bits_of(input));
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
  Sources sparsity{};
  for (size_t i = 0; product->is_sparse && i < 2; ++i)
    sparsity[i] = d.source(d.instruction().src.size() - 2 + i, Type::b32);
  const RoundingScope rounding(d);
  d.emit(vectorised<multiply>(), 0, sparsity, d.keep(std::move(op)));
}

}  // namespace warpsim::exec
