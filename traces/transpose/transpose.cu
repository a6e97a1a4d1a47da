// Two ways to transpose an n x n matrix, with blocks of 32 x 8 threads that each move a 32 x 32
// tile.
constexpr int kTile = 32;

// Neighbouring threads write to different rows, so no two of their stores share a sector.
extern "C" __global__ void transpose_direct(int n, const float* in, float* out) {
  const int column = blockIdx.x * kTile + threadIdx.x;
  for (int i = threadIdx.y; i < kTile; i += 8) {
    const int row = blockIdx.y * kTile + i;
    out[column * n + row] = in[row * n + column];
  }
}

// Turning the tile round in shared memory lets both the loads and the stores coalesce.
extern "C" __global__ void transpose_tiled(int n, const float* in, float* out) {
  __shared__ float tile[kTile][kTile + 1];
  for (int i = threadIdx.y; i < kTile; i += 8) {
    tile[i][threadIdx.x] = in[(blockIdx.y * kTile + i) * n + blockIdx.x * kTile + threadIdx.x];
  }
  __syncthreads();
  for (int i = threadIdx.y; i < kTile; i += 8) {
    out[(blockIdx.x * kTile + i) * n + blockIdx.y * kTile + threadIdx.x] = tile[threadIdx.x][i];
  }
}
