// Sparse algebra and graph algorithms, on one matrix with skewed row lengths.
#include "suite.hpp"

struct Csr {
  int rows;
  const int* start;
  const int* column;
  const float* value;
};

__global__ void spmv_scalar(Csr a, const float* x, float* y) {
  int row = thread_index();
  if (row >= a.rows) return;
  float sum = 0;
  for (int j = a.start[row]; j < a.start[row + 1]; ++j) sum += a.value[j] * x[a.column[j]];
  y[row] = sum;
}

__global__ void spmv_vector(Csr a, const float* __restrict__ x, float* y) {
  int row = thread_index() / 8, lane = threadIdx.x % 8;
  float sum = 0;
  for (int j = a.start[row] + lane; j < a.start[row + 1]; j += 8)
    sum += a.value[j] * __ldg(x + a.column[j]);
  for (int offset = 4; offset; offset >>= 1) sum += __shfl_down_sync(kAllLanes, sum, offset, 8);
  if (lane == 0) y[row] = sum;
}

__global__ void spmv_coordinate(const int* row, Csr a, const float* x, float* y, int count) {
  for (int j = thread_index(); j < count; j += gridDim.x * blockDim.x)
    atomicAdd(&y[row[j]], a.value[j] * x[a.column[j]]);
}

__global__ void spmv_ellpack(const int* __restrict__ column, const float* __restrict__ value,
                             const float* __restrict__ x, float* y, int rows, int width) {
  int row = thread_index();
  float sum = 0;
  for (int k = 0; k < width; ++k) {
    int j = column[k * rows + row];
    if (j >= 0) sum += value[k * rows + row] * x[j];
  }
  y[row] = sum;
}

__global__ void spmm_rows(Csr a, const float* dense, float* out) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int j = a.start[row], end = a.start[row + 1]; j < end; ++j)
    sum += a.value[j] * dense[size_t(a.column[j]) * blockDim.x + threadIdx.x];
  out[row * blockDim.x + threadIdx.x] = sum;
}

__global__ void bfs_expand(Csr graph, const int* level, int* reached, int depth) {
  int vertex = thread_index();
  if (vertex >= graph.rows || level[vertex] != depth) return;
  for (int j = graph.start[vertex]; j < graph.start[vertex + 1]; ++j) {
    int next = graph.column[j];
    if (level[next] > depth) reached[next] = 1;
  }
}

__global__ void shortest_path_relax(Csr graph, const int* distance, int* improved) {
  int vertex = thread_index(), here = distance[vertex];
  for (int j = graph.start[vertex]; j < graph.start[vertex + 1]; ++j)
    atomicMin(&improved[graph.column[j]], here + int(fabsf(graph.value[j]) * 8));
}

__global__ void pagerank_pull(Csr graph, const float* rank, float* next) {
  for (int vertex = thread_index(); vertex < graph.rows; vertex += gridDim.x * blockDim.x) {
    float sum = 0;
    for (int j = graph.start[vertex]; j < graph.start[vertex + 1]; ++j) {
      int from = graph.column[j];
      sum += rank[from] / (graph.start[from + 1] - graph.start[from]);
    }
    next[vertex] = 0.15f + 0.85f * sum;
  }
}

SHARED_CODE int triangles_at(const Csr& graph, int vertex) {
  int count = 0, first = graph.start[vertex], last = graph.start[vertex + 1];
  for (int j = first; j < last; ++j) {
    int other = graph.column[j], p = first, q = graph.start[other], end = graph.start[other + 1];
    while (p < last && q < end) {
      int left = graph.column[p], right = graph.column[q];
      count += left == right;
      p += left <= right;
      q += right <= left;
    }
  }
  return count;
}

__global__ void triangle_count(Csr graph, int* count) {
  count[thread_index()] = triangles_at(graph, thread_index());
}

__global__ void find_roots(const int* parent, int* root) {
  int vertex = thread_index();
  while (parent[vertex] != vertex) vertex = parent[vertex];
  root[thread_index()] = vertex;
}

int main() {
  constexpr int kRows = 1 << 18;
  std::vector<int> starts{0}, columns, rows;
  for (int row = 0; row < kRows; ++row) {
    int length = 2 + random_bits() % 12 + (random_bits() % 64 == 0 ? 40 : 0);
    for (int j = 0; j < length; ++j) {
      columns.push_back((row + random_bits() % (j % 3 ? 256 : kRows)) % kRows);
      rows.push_back(row);
    }
    std::sort(columns.end() - length, columns.end());
    starts.push_back(columns.size());
  }
  Buffer<int> start(starts), column(columns), row_of(rows);
  Buffer<float> value(reals(columns.size())), x(reals(kRows * 32));
  Csr matrix{kRows, start, column, value},
      on_host{kRows, starts.data(), columns.data(), value.input.data()};
  auto over_row = [&](size_t row, auto term) {
    return sum_over(starts[row + 1] - starts[row], [&](size_t j) { return term(starts[row] + j); });
  };
  auto product = [&](size_t row) {
    return over_row(row, [&](int j) { return value.input[j] * x.input[columns[j]]; });
  };

  Buffer<float> scalar(kRows), vector(kRows), coordinate(kRows);
  spmv_scalar<<<kRows / 128, 128>>>(matrix, x, scalar);
  check("spmv_scalar", scalar, product);
  spmv_vector<<<kRows / 32, 256>>>(matrix, x, vector);
  check("spmv_vector", vector, product);
  spmv_coordinate<<<1024, 256>>>(row_of, matrix, x, coordinate, columns.size());
  check("spmv_coordinate", coordinate, product);

  constexpr int kWidth = 27;
  Buffer<int> band(generate<int>(kRows * kWidth, [](int i) {
    int k = i / kRows, j = i % kRows + (k / 9 - 1) * 4096 + (k / 3 % 3 - 1) * 64 + k % 3 - 1;
    return j < kRows ? j : -1;
  }));
  Buffer<float> banded(kRows);
  spmv_ellpack<<<kRows / 256, 256>>>(band, x, x, banded, kRows, kWidth);
  check("spmv_ellpack", banded, [&](size_t i) {
    return sum_over(kWidth, [&](size_t k) {
      int j = band.input[k * kRows + i];
      return j < 0 ? 0 : x.input[k * kRows + i] * x.input[j];
    });
  });

  Buffer<float> features(65536 * 32);
  spmm_rows<<<65536 / 8, dim3(32, 8)>>>(matrix, x, features);
  check("spmm_rows", features, [&](size_t i) {
    return over_row(i / 32,
                    [&](int j) { return value.input[j] * x.input[columns[j] * 32 + i % 32]; });
  });

  Buffer<int> level(integers(kRows, 10)), reached(kRows), improved(level.input);
  std::vector<int> frontier(kRows), shortest = level.input;
  for (size_t j = 0; j < columns.size(); ++j) {
    int here = level.input[rows[j]], next = columns[j];
    frontier[next] |= here == 3 && level.input[next] > 3;
    shortest[next] = std::min(shortest[next], here + int(std::fabs(value.input[j]) * 8));
  }
  bfs_expand<<<kRows / 512, 512>>>(matrix, level, reached, 3);
  expect("bfs_expand", reached.read() == frontier);
  shortest_path_relax<<<kRows / 256, 256>>>(matrix, level, improved);
  expect("shortest_path_relax", improved.read() == shortest);

  Buffer<float> rank(kRows);
  pagerank_pull<<<64, 256>>>(matrix, x, rank);
  check("pagerank_pull", rank, [&](size_t i) {
    return 0.15 + 0.85 * over_row(i, [&](int j) {
                    return x.input[columns[j]] / (starts[columns[j] + 1] - starts[columns[j]]);
                  });
  });

  Buffer<int> triangles(8192);
  triangle_count<<<64, 128>>>(matrix, triangles);
  check("triangle_count", triangles, [&](size_t i) { return triangles_at(on_host, i); }, 0);

  Buffer<int> parent(generate<int>(kRows, [](int i) { return i < 64 ? i : random_bits() % i; })),
      root(kRows);
  find_roots<<<kRows / 256, 256>>>(parent, root);
  check(
      "find_roots", root,
      [&](int i) {
        while (parent.input[i] != i) i = parent.input[i];
        return i;
      },
      0);
  return finish();
}
