// Launches the PTX that triton/build.py wrote. The tiles here must match those there.
#include <cuda_fp16.h>

#include <filesystem>
#include <fstream>
#include <memory>

#include "cases.hpp"

using Half = Narrow<half>;
using Matrix = Buffer<Half>;

class TritonLaunch {
 public:
  template <class T>
  TritonLaunch& pass(T value) {
    values.push_back(std::make_shared<T>(value));
    return *this;
  }

  TritonLaunch& pass_pointer(const Matrix& matrix) { return pass<Half*>(matrix); }

  // Triton copies a tile in swizzled boxes of 128 bytes a row, and takes the shape after the map.
  TritonLaunch& pass_map(const Matrix& matrix, unsigned columns, unsigned tile_rows) {
    const unsigned rows = matrix.size / columns;
    pass(tensor_map<Half>(matrix, {columns, rows}, {64, tile_rows}, CU_TENSOR_MAP_SWIZZLE_128B));
    return pass(rows).pass(columns).pass<int64_t>(columns).pass<int64_t>(1);
  }

  void run(const std::string& name, dim3 grid) {
    const auto path = std::filesystem::path(__FILE__).parent_path() / "triton" / (name + ".ptx");
    std::string heading;
    std::getline(std::ifstream(path), heading);
    unsigned threads = 0, shared_bytes = 0;
    succeed(std::sscanf(heading.c_str(), "// %u threads, %u", &threads, &shared_bytes) != 2,
            path.c_str());
    cudaLibrary_t library;
    cudaKernel_t kernel;
    require(
        cudaLibraryLoadFromFile(&library, path.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    require(cudaLibraryGetKernel(&kernel, library, name.c_str()));
    const void* function = kernel;
    require(
        cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    // Triton appends two pointers to scratch memory, which these kernels do not use.
    pass<void*>(nullptr).pass<void*>(nullptr);
    std::vector<void*> arguments;
    for (const auto& value : values) arguments.push_back(value.get());
    require(cudaLaunchKernel(function, grid, threads, arguments.data(), shared_bytes, nullptr));
  }

 private:
  std::vector<std::shared_ptr<void>> values;
};

enum Access { kPointers, kMaps };
// How far a kernel with maps moves along K, or along the keys.
constexpr unsigned kMappedStep = 64;

struct Matmul {
  Access access;
  unsigned tile_rows, tile_columns, m, n, k;

  void operator()(const char* name) const {
    Matrix a(seeded_reals<Half>(m * k, 1)), b(seeded_reals<Half>(k * n, 2)), c(m * n);
    TritonLaunch call;
    if (access == kMaps) {
      call.pass_map(a, k, tile_rows).pass_map(b, n, kMappedStep).pass_map(c, n, tile_rows);
    } else {
      call.pass_pointer(a).pass_pointer(b).pass_pointer(c).pass(n);
    }
    call.pass(k).run(name, dim3(m / tile_rows, n / tile_columns));
    auto expected = [&](size_t i) {
      return sum_over(k, [&](size_t j) { return a.input[i / n * k + j] * b.input[j * n + i % n]; });
    };
    check(name, c, expected, 3e-3);
  }
};

struct Attention {
  Access access;
  unsigned tile_rows, heads, length, depth;
  bool causal = false;

  void operator()(const char* name) const {
    // Sharper than the usual scale, so that a wrong weight shows in the result.
    constexpr float kScale = 0.5f;
    const size_t count = heads * length * depth;
    Matrix q(seeded_reals<Half>(count, 1)), k(seeded_reals<Half>(count, 2));
    Matrix v(seeded_reals<Half>(count, 3)), out(count);
    TritonLaunch call;
    if (access == kMaps) {
      call.pass_map(q, depth, tile_rows).pass_map(k, depth, kMappedStep);
      call.pass_map(v, depth, kMappedStep).pass_map(out, depth, tile_rows);
    } else {
      call.pass_pointer(q).pass_pointer(k).pass_pointer(v).pass_pointer(out);
    }
    call.pass(length).pass(kScale).run(name, dim3(length / tile_rows, heads));
    check(name, out, [&](size_t i) {
      const size_t row = i / depth, first = row - row % length;
      double mass = 0, total = 0;
      for (size_t key = first; key < (causal ? row + 1 : first + length); ++key) {
        auto term = [&](size_t j) { return q.input[row * depth + j] * k.input[key * depth + j]; };
        const double weight = std::exp2(kScale * sum_over(depth, term));
        mass += weight;
        total += weight * v.input[key * depth + i % depth];
      }
      return total / mass;
    });
  }
};

int main(int argc, char** argv) {
  return run_cases(argc, argv,
                   {
                       {"triton_matmul_128x256", Matmul{kPointers, 128, 256, 2048, 2048, 2048}},
                       {"triton_matmul_128x128", Matmul{kPointers, 128, 128, 2048, 1536, 768}},
                       {"triton_matmul_64x64", Matmul{kPointers, 64, 64, 768, 768, 768}},
                       {"triton_mapped_matmul_128x256", Matmul{kMaps, 128, 256, 2048, 2048, 1024}},
                       {"triton_mapped_matmul_128x128", Matmul{kMaps, 128, 128, 1024, 4096, 1024}},
                       {"triton_attention", Attention{kPointers, 128, 16, 1024, 64}},
                       {"triton_causal_attention", Attention{kPointers, 64, 16, 1024, 128, true}},
                       {"triton_mapped_attention", Attention{kMaps, 128, 32, 512, 128}},
                   });
}
