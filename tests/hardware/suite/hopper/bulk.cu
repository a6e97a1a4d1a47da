// Kernels that move their data with bulk and tensor copies.
#include "async.hpp"
#include "cases.hpp"

constexpr unsigned kThreads = 256;

// Barriers that each expect one arrival, ready for the whole block.
template <int kCount>
__device__ Barrier make_barriers() {
  __shared__ uint64_t storage[kCount];
  const Barrier barriers{shared_address(storage)};
  if (threadIdx.x < kCount) {
    barriers[threadIdx.x].init(1);
    publish_barriers();
  }
  __syncthreads();
  return barriers;
}

// One thread of each block copies its share through a ring, and never touches the data.
constexpr unsigned kChunkBytes = 8192, kSlots = 4, kChunksPerBlock = 12;

__global__ void bulk_stream(const char* in, char* out) {
  __shared__ alignas(128) char ring[kSlots][kChunkBytes];
  const Barrier full = make_barriers<kSlots>();
  if (!elect_one()) return;
  auto offset = [](unsigned chunk) { return (chunk * gridDim.x + blockIdx.x) * kChunkBytes; };
  auto fetch = [&](unsigned chunk) {
    const unsigned slot = chunk % kSlots;
    full[slot].arrive_expecting(kChunkBytes);
    bulk_load(shared_address(ring[slot]), in + offset(chunk), kChunkBytes, full[slot]);
  };
  for (unsigned chunk = 0; chunk < kSlots - 1; ++chunk) fetch(chunk);
#pragma unroll 1
  for (unsigned chunk = 0; chunk < kChunksPerBlock; ++chunk) {
    full[chunk % kSlots].wait(chunk / kSlots);
    bulk_store(out + offset(chunk), shared_address(ring[chunk % kSlots]), kChunkBytes);
    commit_stores();
    wait_until_stores_read<1>();
    if (chunk + kSlots - 1 < kChunksPerBlock) fetch(chunk + kSlots - 1);
  }
  wait_for_stores();
}

void test_stream(const char* name) {
  constexpr unsigned kBlocks = 264;
  Buffer<float> in(seeded_reals(kBlocks * kChunksPerBlock * kChunkBytes / 4, 1)), out(in.size);
  launch(bulk_stream, {kBlocks, 32}, in.as<char>(), out.as<char>());
  check(name, out, [&](size_t i) { return in.input[i]; }, 0);
}

constexpr unsigned kChunkFloats = kChunkBytes / 4;

__global__ void bulk_saxpy(float a, const float* x, float* y) {
  __shared__ alignas(128) float xs[kChunkFloats], ys[kChunkFloats];
  const Barrier full = make_barriers<1>();
  const unsigned first = blockIdx.x * kChunkFloats;
  if (threadIdx.x == 0) {
    full.arrive_expecting(2 * kChunkBytes);
    bulk_load(shared_address(xs), x + first, kChunkBytes, full);
    bulk_load(shared_address(ys), y + first, kChunkBytes, full);
  }
  full.wait(0);
  for (int i = threadIdx.x; i < kChunkFloats; i += kThreads) ys[i] += a * xs[i];
  fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    bulk_store(y + first, shared_address(ys), kChunkBytes);
    commit_stores();
    wait_until_stores_read<0>();
  }
}

void test_saxpy(const char* name) {
  Buffer<float> x(seeded_reals(1 << 21, 1)), y(seeded_reals(x.size, 2));
  launch(bulk_saxpy, {blocks_for(x.size, kChunkFloats), kThreads}, 3.0f, x, y);
  check(name, y, [&](size_t i) { return 3 * x.input[i] + y.input[i]; });
}

// Each block adds its squares to one of a few rows of totals.
constexpr unsigned kTotalRows = 64;

__global__ void bulk_reduce(const float4* in, float* totals) {
  __shared__ alignas(128) float4 squares[kChunkFloats / 4];
  for (int i = threadIdx.x; i < kChunkFloats / 4; i += kThreads) {
    const float4 v = in[blockIdx.x * kChunkFloats / 4 + i];
    squares[i] = {v.x * v.x, v.y * v.y, v.z * v.z, v.w * v.w};
  }
  fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    bulk_add(totals + blockIdx.x % kTotalRows * kChunkFloats, shared_address(squares), kChunkBytes);
    commit_stores();
    wait_until_stores_read<0>();
  }
}

void test_reduce(const char* name) {
  Buffer<float> in(seeded_reals(1 << 22, 1)), totals(kTotalRows * kChunkFloats);
  launch(bulk_reduce, {blocks_for(in.size, kChunkFloats), kThreads}, in.as<float4>(), totals);
  check(name, totals, [&](size_t i) {
    return sum_over(in.size / totals.size,
                    [&](size_t j) { return std::pow(in.input[j * totals.size + i], 2); });
  });
}

// Each lane fetches one short row of a table, as in an embedding layer.
constexpr unsigned kRowFloats = 64;

__global__ void bulk_gather(const float* table, const unsigned* keys, float* out) {
  __shared__ alignas(128) float rows[32][kRowFloats];
  const Barrier full = make_barriers<1>();
  if (threadIdx.x == 0) full.arrive_expecting(sizeof rows);
  __syncwarp();
  bulk_load(shared_address(rows[threadIdx.x]), table + keys[thread_index()] * kRowFloats,
            sizeof rows[0], full);
  full.wait(0);
  if (threadIdx.x == 0) {
    bulk_store(out + blockIdx.x * 32 * kRowFloats, shared_address(rows), sizeof rows);
    commit_stores();
    wait_until_stores_read<0>();
  }
}

void test_gather(const char* name) {
  constexpr unsigned kTableRows = 1 << 15;
  Buffer<unsigned> keys(seeded_integers(1 << 16, kTableRows));
  Buffer<float> table(seeded_reals(kTableRows * kRowFloats, 1)), out(keys.size * kRowFloats);
  launch(bulk_gather, {blocks_for(keys.size, 32), 32}, table, keys, out);
  auto expected = [&](size_t i) {
    return table.input[keys.input[i / kRowFloats] * kRowFloats + i % kRowFloats];
  };
  check(name, out, expected, 0);
}

// A row of a tile is 128 bytes, whose swizzle spreads a column over the banks.
constexpr unsigned kSide = 32, kSquareBytes = kSide * kSide * 4;

__device__ unsigned swizzled(unsigned row, unsigned column) {
  return row * kSide + (column ^ row % 8 * 4);
}

__global__ void tensor_transpose(const __grid_constant__ CUtensorMap in,
                                 const __grid_constant__ CUtensorMap out) {
  const unsigned loaded = aligned_dynamic_shared(), turned = loaded + kSquareBytes;
  const Barrier full = make_barriers<1>();
  if (threadIdx.x == 0) {
    full.arrive_expecting(kSquareBytes);
    tensor_load(loaded, in, blockIdx.x * kSide, blockIdx.y * kSide, full);
  }
  full.wait(0);
  for (unsigned row = threadIdx.x / kSide; row < kSide; row += blockDim.x / kSide) {
    const unsigned column = threadIdx.x % kSide;
    shared_pointer<float>(turned)[swizzled(column, row)] =
        shared_pointer<float>(loaded)[swizzled(row, column)];
  }
  fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    tensor_store(out, blockIdx.y * kSide, blockIdx.x * kSide, turned);
    commit_stores();
    wait_until_stores_read<0>();
  }
}

void test_transpose(const char* name) {
  constexpr unsigned kRows = 1536, kColumns = 2048;
  constexpr auto kSwizzle = CU_TENSOR_MAP_SWIZZLE_128B;
  Buffer<float> in(seeded_reals(kRows * kColumns, 1)), out(in.size);
  launch(tensor_transpose,
         {dim3(kColumns / kSide, kRows / kSide), 128, kTileAlignment + 2 * kSquareBytes},
         tensor_map<float>(in, {kColumns, kRows}, {kSide, kSide}, kSwizzle),
         tensor_map<float>(out, {kRows, kColumns}, {kSide, kSide}, kSwizzle));
  check(name, out, [&](size_t i) { return in.input[i % kRows * kColumns + i / kRows]; }, 0);
}

// The copy fills what lies outside the image with zeros. A box starts on 16 bytes, hence the
// margin.
constexpr unsigned kWidth = 64, kHeight = 32, kMargin = 4;

__global__ void tensor_stencil(const __grid_constant__ CUtensorMap image, float* out) {
  __shared__ alignas(128) float tile[kHeight + 2][kWidth + 2 * kMargin];
  const Barrier full = make_barriers<1>();
  const int left = blockIdx.x * kWidth, top = blockIdx.y * kHeight;
  if (threadIdx.x == 0) {
    full.arrive_expecting(sizeof tile);
    tensor_load(shared_address(tile), image, left - kMargin, top - 1, full);
  }
  full.wait(0);
  const int column = threadIdx.x % kWidth, x = column + kMargin;
  for (int y = threadIdx.x / kWidth; y < kHeight; y += kThreads / kWidth) {
    out[(top + y) * gridDim.x * kWidth + left + column] =
        tile[y][x] + tile[y + 2][x] + tile[y + 1][x - 1] + tile[y + 1][x + 1] - 4 * tile[y + 1][x];
  }
}

void test_stencil(const char* name) {
  constexpr unsigned kRows = 1024, kColumns = 2048;
  Buffer<float> image(seeded_reals(kRows * kColumns, 1)), out(image.size);
  launch(tensor_stencil, {dim3(kColumns / kWidth, kRows / kHeight), kThreads},
         tensor_map<float>(image, {kColumns, kRows}, {kWidth + 2 * kMargin, kHeight + 2}), out);
  auto at = [&](size_t y, size_t x) {
    return y < kRows && x < kColumns ? image.input[y * kColumns + x] : 0;
  };
  check(name, out, [&](size_t i) {
    const size_t y = i / kColumns, x = i % kColumns;
    return at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1) - 4 * at(y, x);
  });
}

int main(int argc, char** argv) {
  return run_cases(argc, argv,
                   {
                       {"bulk_stream", test_stream},
                       {"bulk_saxpy", test_saxpy},
                       {"bulk_reduce", test_reduce},
                       {"bulk_gather", test_gather},
                       {"tensor_transpose", test_transpose},
                       {"tensor_stencil", test_stencil},
                   });
}
