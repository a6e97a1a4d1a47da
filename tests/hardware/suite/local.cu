// Local arrays, register spills, calls, and work with too few threads to hide latency.
#include "suite.hpp"

#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

// A ring of reacting species, with more live values than its kernel has registers.
SHARED_CODE float react(const float* start, int stride, int steps) {
  constexpr int kSpecies = 48;
  float y[kSpecies], rate[kSpecies], moment = 0;
  UNROLL for (int s = 0; s < kSpecies; ++s) y[s] = start[s * stride];
  for (int step = 0; step < steps; ++step) {
    UNROLL for (int s = 0; s < kSpecies; ++s) rate[s] = y[s] * y[(s + 17) % kSpecies];
    UNROLL for (int s = 0; s < kSpecies; ++s) y[s] += 0.01f * (rate[(s + 29) % kSpecies] - rate[s]);
  }
  UNROLL for (int s = 0; s < kSpecies; ++s) moment += s * y[s];
  return moment;
}

__global__ void __launch_bounds__(1024, 2)
    kinetics_spilling(const float* start, float* out, int cells, int steps) {
  out[thread_index()] = react(start + thread_index(), cells, steps);
}

SHARED_CODE double determinant(const float* entries, int stride) {
  constexpr int n = 8;
  double a[n][n], product = 1;
  UNROLL for (int i = 0; i < n * n; ++i) a[i / n][i % n] =
      entries[i * stride] + (i / n == i % n ? n : 0);
  UNROLL for (int k = 0; k < n; ++k) {
    product *= a[k][k];
    double inverse = 1 / a[k][k];
    UNROLL for (int i = k + 1; i < n; ++i) {
      UNROLL for (int j = k + 1; j < n; ++j) a[i][j] -= a[i][k] * inverse * a[k][j];
    }
  }
  return product;
}

__global__ void __launch_bounds__(256, 4)
    lu_spilling(const float* entries, double* out, int count) {
  out[thread_index()] = determinant(entries + thread_index(), count);
}

SHARED_CODE int levenshtein(const uint8_t* a, const uint8_t* b, int length) {
  int row[101];
  for (int j = 0; j <= length; ++j) row[j] = j;
  for (int i = 0; i < length; ++i) {
    int diagonal = row[0]++;
    for (int j = 0; j < length; ++j) {
      int best = min(diagonal + (a[i] != b[j]), min(row[j], row[j + 1]) + 1);
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row[length];
}

__global__ void edit_distance(const uint8_t* reads, int* out, int length) {
  out[thread_index()] = levenshtein(reads + thread_index() * length, reads, length);
}

// Counts the points near a query in an implicit k-d tree over the unit square.
SHARED_CODE int count_near(const float2* tree, int nodes, float2 query, float radius) {
  int stack[32], top = 0, found = 0;
  stack[top++] = 1;
  while (top > 0) {
    int node = stack[--top], level = ilogbf(float(node));
    float dx = query.x - tree[node].x, dy = query.y - tree[node].y, side = level % 2 ? dy : dx;
    found += fabsf(dx) < radius && fabsf(dy) < radius;
    if (2 * node >= nodes) continue;
    if (side < radius) stack[top++] = 2 * node;
    if (side > -radius) stack[top++] = 2 * node + 1;
  }
  return found;
}

__global__ void kd_tree_search(const float2* tree, const float2* queries, int* out, int nodes,
                               float radius) {
  out[thread_index()] = count_near(tree, nodes, queries[thread_index()], radius);
}

void build_tree(std::vector<float2>& tree, size_t node, float2 low, float2 high, bool by_y) {
  if (node >= tree.size()) return;
  float2 p = tree[node] = {low.x + (high.x - low.x) * random_real(0.4f, 0.6f),
                           low.y + (high.y - low.y) * random_real(0.4f, 0.6f)};
  build_tree(tree, 2 * node, low, by_y ? float2{high.x, p.y} : float2{p.x, high.y}, !by_y);
  build_tree(tree, 2 * node + 1, by_y ? float2{low.x, p.y} : float2{p.x, low.y}, high, !by_y);
}

SHARED_CODE int walk(const int* edges, int vertex, int steps) {
  for (unsigned state = vertex; steps > 0; --steps) {
    state = mix(state + 1);
    vertex = edges[vertex * 4 + state % 4];
  }
  return vertex;
}

__global__ void random_walk(const int* edges, int* end, int steps) {
  end[thread_index()] = walk(edges, thread_index(), steps);
}

__global__ void cheapest_path(const uint8_t* costs, int* out, int rows) {
  __shared__ int best[2][512];
  int t = threadIdx.x;
  best[0][t] = 0;
  for (int row = 0; row < rows; ++row) {
    __syncthreads();
    const int* above = best[row % 2];
    best[1 - row % 2][t] = costs[(blockIdx.x * rows + row) * 512 + t] +
                           min(above[t], min(above[max(t - 1, 0)], above[min(t + 1, 511)]));
  }
  out[thread_index()] = best[rows % 2][t];
}

__host__ __device__ __noinline__ float saturate_softly(float x) { return x / (1 + fabsf(x)); }

SHARED_CODE float filter_channel(const float* samples, int length) {
  float first = 0, second = 0, energy = 0;
  for (int i = 0; i < length; ++i) {
    float y = saturate_softly(0.2f * samples[i] + first);
    first = 0.4f * samples[i] + 0.6f * y + second;
    second = 0.2f * samples[i] - 0.3f * y;
    energy += y * y;
  }
  return energy;
}

__global__ void biquad_with_calls(const float* samples, float* energy, int length) {
  energy[thread_index()] = filter_channel(samples + thread_index() * length, length);
}

int main() {
  Buffer<float> in(reals(1 << 23, 0, 1));
  const float* x = in.input.data();

  Buffer<float> moments(65536);
  kinetics_spilling<<<256, 256>>>(in, moments, 65536, 6);
  check("kinetics_spilling", moments, [&](int i) { return react(x + i, 65536, 6); });
  Buffer<double> determinants(1 << 17);
  lu_spilling<<<512, 256>>>(in, determinants, 1 << 17);
  check("lu_spilling", determinants, [&](int i) { return determinant(x + i, 1 << 17); }, 1e-6);

  Buffer<uint8_t> bytes(integers<uint8_t>(8 * 1000 * 512, 4));
  Buffer<int> distance(2048);
  edit_distance<<<32, 64>>>(bytes, distance, 100);
  check(
      "edit_distance", distance,
      [&](int i) { return levenshtein(&bytes.input[i * 100], &bytes.input[0], 100); }, 0);

  std::vector<float2> points(1 << 18);
  build_tree(points, 1, {0, 0}, {1, 1}, false);
  Buffer<float2> tree(points);
  Buffer<int> found(16384);
  kd_tree_search<<<128, 128>>>(tree, in.as<float2>(), found, tree.size, 0.008f);
  check(
      "kd_tree_search", found,
      [&](int i) { return count_near(points.data(), tree.size, {x[2 * i], x[2 * i + 1]}, 0.008f); },
      0);

  Buffer<int> edges(integers(1 << 24, 1 << 22)), end(4096);
  random_walk<<<64, 64>>>(edges, end, 320);
  check("random_walk", end, [&](int i) { return walk(edges.input.data(), i, 320); }, 0);

  Buffer<int> cheapest(8 * 512);
  cheapest_path<<<8, 512>>>(bytes, cheapest, 1000);
  std::vector<int> best(512);
  for (int row = 0; row < 1000; ++row)
    best = generate<int>(512, [&](int t) {
      return bytes.input[row * 512 + t] +
             std::min({best[t], best[std::max(t - 1, 0)], best[std::min(t + 1, 511)]});
    });
  expect("cheapest_path", cheapest.read(0, 512) == best);

  Buffer<float> energy(256);
  biquad_with_calls<<<8, 32>>>(in, energy, 2048);
  check("biquad_with_calls", energy, [&](int i) { return filter_channel(x + i * 2048, 2048); });
  return finish();
}
