// Query operators and the decoders of stored columns, pages and video frames.
#include "../../suite/suite.hpp"

struct OrderLine {
  int64_t order, part;
  double price, discount, tax;
  int quantity, ship_day;
  char status, comment[15];
};

SHARED_CODE OrderLine order_line(size_t i) {
  unsigned h = mix(i);
  return {int64_t(i / 4),
          h >> 12,
          900.0 + (h >> 18),
          (h >> 4 & 7) * 0.01,
          0.04,
          int(h >> 7 & 63),
          int(mix(h) % 2500),
          h & 3 ? 'F' : 'O',
          {}};
}

__global__ void setup_order_lines(OrderLine* lines) {
  lines[thread_index()] = order_line(thread_index());
}

struct ShippedBetween {
  int first_day, last_day, most;
  __host__ __device__ bool operator()(const OrderLine& line) const {
    return line.ship_day >= first_day && line.ship_day <= last_day && line.quantity < most &&
           line.status == 'F';
  }
};

struct Revenue {
  __host__ __device__ double operator()(const OrderLine& line) const {
    return line.price * (1 - line.discount) * (1 + line.tax);
  }
};

template <class Row, class Predicate, class Measure>
__global__ void row_store_aggregate(const Row* rows, size_t count, Predicate keep, Measure measure,
                                    double* partial) {
  double sum = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    if (keep(rows[i])) sum += measure(rows[i]);
  for (int offset = warpSize / 2; offset; offset >>= 1)
    sum += __shfl_down_sync(kAllLanes, sum, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(partial + blockIdx.x, sum);
}

enum class Op : short {
  Column,
  Literal,
  Add,
  Multiply,
  Divide,
  Less,
  Least,
  JumpIfZero,
  Jump,
  Return
};
struct Instruction {
  Op op;
  short operand;
};
__constant__ Instruction expression[32];

__global__ void expression_interpreter(const int* const* columns, int64_t* out, int64_t rows) {
  int64_t row = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int64_t stack[12];
  int top = -1;
  for (int pc = 0;;) {
    Instruction next = expression[pc++];
    switch (next.op) {
      case Op::Column: stack[++top] = columns[next.operand][row]; break;
      case Op::Literal: stack[++top] = next.operand; break;
      case Op::Add: --top, stack[top] += stack[top + 1]; break;
      case Op::Multiply: --top, stack[top] *= stack[top + 1]; break;
      case Op::Divide: --top, stack[top] /= stack[top + 1]; break;
      case Op::Less: --top, stack[top] = stack[top] < stack[top + 1]; break;
      case Op::Least: --top, stack[top] = min(stack[top], stack[top + 1]); break;
      case Op::JumpIfZero:
        if (stack[top--] == 0) pc = next.operand;
        break;
      case Op::Jump: pc = next.operand; break;
      case Op::Return: out[row] = stack[top]; return;
    }
  }
}

// A sequence is a literal count, a match length, a two-byte distance and then the literals.
__global__ void __launch_bounds__(64)
    lz_decompress_pages(const uint8_t* __restrict__ packed, const unsigned* __restrict__ starts,
                        uint8_t* pages, int page_bytes) {
  const int page = thread_index() / 32, lane = threadIdx.x % 32;
  const uint8_t *in = packed + starts[page], *end = packed + starts[page + 1];
  uint8_t* out = pages + size_t(page) * page_bytes;
  while (in < end) {
    const int literals = in[0], length = in[1], distance = in[2] | in[3] << 8;
    for (int i = lane; i < literals; i += 32) out[i] = in[4 + i];
    in += 4 + literals;
    out += literals;
    __syncwarp();
    // A match may overlap its own output, and then it repeats.
    for (int i = lane; i < length; i += 32)
      out[i] = out[(distance < length ? i % distance : i) - distance];
    out += length;
    __syncwarp();
  }
}

struct PackedRun {
  unsigned first_word, bits;
  int base;
};
constexpr int kRunValues = 1024;

__global__ void unpack_dictionary_codes(const PackedRun* __restrict__ runs,
                                        const unsigned* __restrict__ words,
                                        const float* __restrict__ dictionary,
                                        float* __restrict__ out) {
  const PackedRun run = runs[blockIdx.x];
  unsigned bit = threadIdx.x * run.bits;
  const unsigned* at = words + run.first_word + bit / 32;
  unsigned code = __funnelshift_r(at[0], at[1], bit) & ((1u << run.bits) - 1);
  out[blockIdx.x * kRunValues + threadIdx.x] = dictionary[run.base + code];
}

struct Motion {
  short x, y;
};
constexpr int kTaps = 8, kUnit = 16, kApron = kUnit + kTaps - 1;

SHARED_CODE int clamp_to(int value, int highest) {
  return value < 0 ? 0 : value > highest ? highest : value;
}

__constant__ signed char phase_taps[4][kTaps];

__global__ void motion_compensate(const uint8_t* reference, const Motion* vectors,
                                  const short* residual, uint8_t* frame, int width, int height) {
  __shared__ uint8_t patch[kApron][kApron + 1];
  __shared__ short filtered[kApron][kUnit];
  const Motion motion = vectors[blockIdx.y * gridDim.x + blockIdx.x];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int left = blockIdx.x * kUnit + (motion.x >> 2) - 3,
            top = blockIdx.y * kUnit + (motion.y >> 2) - 3;
  for (int i = ty * kUnit + tx; i < kApron * kApron; i += kUnit * blockDim.y)
    patch[i / kApron][i % kApron] = reference[clamp_to(top + i / kApron, height - 1) * width +
                                              clamp_to(left + i % kApron, width - 1)];
  __syncthreads();
  for (int y = ty; y < kApron; y += blockDim.y) {
    int sum = 0;
    for (int k = 0; k < kTaps; k++) sum += phase_taps[motion.x & 3][k] * patch[y][tx + k];
    filtered[y][tx] = sum;
  }
  __syncthreads();
  for (int y = ty; y < kUnit; y += blockDim.y) {
    int sum = 2048, pixel = (blockIdx.y * kUnit + y) * width + blockIdx.x * kUnit + tx;
    for (int k = 0; k < kTaps; k++) sum += phase_taps[motion.y & 3][k] * filtered[y + k][tx];
    frame[pixel] = clamp_to((sum >> 12) + residual[pixel], 255);
  }
}

void run_aggregate() {
  constexpr size_t kRows = 6 << 20, kBlocks = 1024, kThreads = 256;
  constexpr ShippedBetween kKeep{365, 1460, 48};
  Buffer<OrderLine> lines(kRows);
  Buffer<double> partial(kBlocks);
  setup_order_lines<<<kRows / 256, 256>>>(lines);
  row_store_aggregate<OrderLine><<<kBlocks, kThreads>>>(lines, kRows, kKeep, Revenue{}, partial);
  check(
      "row_store_aggregate", partial,
      [&](size_t block) {
        return sum_over(kRows / kBlocks, [&](size_t k) {
          OrderLine line = order_line((k / kThreads * kBlocks + block) * kThreads + k % kThreads);
          return kKeep(line) ? Revenue{}(line) : 0;
        });
      },
      1e-9);
}

void run_interpreter() {
  constexpr int kRows = 600000;
  const Instruction program[] = {
      {Op::Column, 0},   {Op::Literal, 20},  {Op::Less},     {Op::JumpIfZero, 8}, {Op::Column, 0},
      {Op::Column, 1},   {Op::Multiply},     {Op::Jump, 15}, {Op::Column, 1},     {Op::Column, 0},
      {Op::Literal, 85}, {Op::Multiply},     {Op::Multiply}, {Op::Literal, 100},  {Op::Divide},
      {Op::Column, 2},   {Op::Literal, 500}, {Op::Least},    {Op::Add},           {Op::Return}};
  require(cudaMemcpyToSymbol(expression, program, sizeof program));
  Buffer<int> quantity(integers(kRows, 50)), price(integers(kRows, 100000)),
      freight(integers(kRows, 900));
  Buffer<const int*> columns(std::vector<const int*>{quantity, price, freight});
  Buffer<int64_t> out(kRows);
  expression_interpreter<<<blocks_for(kRows, 256), 256>>>(columns, out, kRows);
  check(
      "expression_interpreter", out,
      [&](size_t i) {
        int64_t gross = int64_t{quantity.input[i]} * price.input[i];
        return (quantity.input[i] < 20 ? gross : gross * 85 / 100) +
               std::min(freight.input[i], 500);
      },
      0);
}

void run_decompression() {
  constexpr int kPages = 600, kPageBytes = 8192;
  std::vector<uint8_t> stream, plain;
  std::vector<unsigned> offsets{0};
  for (int page = 0; page < kPages; ++page) {
    for (int done = 0; done < kPageBytes;) {
      int literals = std::min<int>(1 + random_bits() % 12, kPageBytes - done);
      done += literals;
      int length = std::min<int>(4 + random_bits() % 36, kPageBytes - done);
      int reach = random_bits() % 4 ? done : std::min(done, 16),
          distance = 1 + random_bits() % reach;
      for (int byte : {literals, length, distance & 255, distance >> 8}) stream.push_back(byte);
      for (int i = 0; i < literals; ++i) {
        plain.push_back(random_bits());
        stream.push_back(plain.back());
      }
      for (int i = 0; i < length; ++i) plain.push_back(plain[plain.size() - distance]);
      done += length;
    }
    offsets.push_back(stream.size());
  }
  Buffer<uint8_t> packed(std::move(stream)), pages(plain.size());
  Buffer<unsigned> starts(std::move(offsets));
  lz_decompress_pages<<<kPages / 2, 64>>>(packed, starts, pages, kPageBytes);
  expect("lz_decompress_pages", pages.read() == plain);
}

void run_unpacking() {
  constexpr int kRuns = 700;
  unsigned used = 0;
  Buffer<PackedRun> runs(generate<PackedRun>(kRuns, [&](size_t) {
    PackedRun run{used, 3 + random_bits() % 10, int(random_bits() % 4096)};
    used += run.bits * kRunValues / 32;
    return run;
  }));
  Buffer<unsigned> words(generate<unsigned>(used + 1, [](size_t) { return random_bits(); }));
  Buffer<float> dictionary(reals(8192)), out(kRuns * kRunValues);
  unpack_dictionary_codes<<<kRuns, kRunValues>>>(runs, words, dictionary, out);
  check(
      "unpack_dictionary_codes", out,
      [&](size_t i) {
        PackedRun run = runs.input[i / kRunValues];
        unsigned code = 0, bit = i % kRunValues * run.bits;
        for (unsigned k = 0; k < run.bits; ++k, ++bit)
          code |= (words.input[run.first_word + bit / 32] >> bit % 32 & 1) << k;
        return dictionary.input[run.base + code];
      },
      0);
}

void run_motion() {
  constexpr int kWidth = 1920, kHeight = 1088, kAcross = kWidth / kUnit, kDown = kHeight / kUnit;
  const signed char taps[4][kTaps] = {{0, 0, 0, 64, 0, 0, 0, 0},
                                      {-1, 3, -9, 57, 18, -6, 3, -1},
                                      {-1, 4, -10, 39, 39, -10, 4, -1},
                                      {-1, 3, -6, 18, 57, -9, 3, -1}};
  require(cudaMemcpyToSymbol(phase_taps, taps, sizeof taps));
  Buffer<uint8_t> reference(integers<uint8_t>(kWidth * kHeight, 256)), frame(reference.size);
  Buffer<short> residual(reals<short>(reference.size, -12, 12));
  Buffer<Motion> vectors(generate<Motion>(kAcross * kDown, [](size_t) {
    return Motion{short(random_real(-90, 90)), short(random_real(-40, 40))};
  }));
  motion_compensate<<<dim3(kAcross, kDown), dim3(kUnit, 4)>>>(reference, vectors, residual, frame,
                                                              kWidth, kHeight);
  check(
      "motion_compensate", frame,
      [&](size_t i) {
        int x = i % kWidth, y = i / kWidth, sum = 2048;
        Motion m = vectors.input[y / kUnit * kAcross + x / kUnit];
        for (int v = 0; v < kTaps; ++v)
          for (int u = 0; u < kTaps; ++u)
            sum += taps[m.y & 3][v] * taps[m.x & 3][u] *
                   reference.input[clamp_to(y + (m.y >> 2) - 3 + v, kHeight - 1) * kWidth +
                                   clamp_to(x + (m.x >> 2) - 3 + u, kWidth - 1)];
        return clamp_to((sum >> 12) + residual.input[i], 255);
      },
      0);
}

int main() {
  run_aggregate();
  run_interpreter();
  run_decompression();
  run_unpacking();
  run_motion();
  return finish();
}
