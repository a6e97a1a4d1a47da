// Finite elements, small factorisations, particles, orbits and option lattices.
#include "../../suite/suite.hpp"

template <class T>
struct Vec3 {
  T x, y, z;
  __host__ __device__ Vec3 operator+(Vec3 o) const { return {x + o.x, y + o.y, z + o.z}; }
  __host__ __device__ Vec3 operator-(Vec3 o) const { return {x - o.x, y - o.y, z - o.z}; }
  __host__ __device__ Vec3 operator*(T s) const { return {x * s, y * s, z * s}; }
  __host__ __device__ T dot(Vec3 o) const { return x * o.x + y * o.y + z * o.z; }
  __host__ __device__ Vec3 cross(Vec3 o) const {
    return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x};
  }
};
using Point = Vec3<double>;
using Field = Vec3<float>;

struct Tetrahedron {
  int nodes[4];
  double conductivity;
};

SHARED_CODE void element_flux(const Tetrahedron& element, const Point* points,
                              const double* temperature, double flux[4]) {
  Point edge[3], shape[4], gradient{};
  for (int k = 0; k < 3; k++) edge[k] = points[element.nodes[k + 1]] - points[element.nodes[0]];
  double determinant = edge[0].dot(edge[1].cross(edge[2]));
  for (int k = 0; k < 3; k++)
    shape[k + 1] = edge[(k + 1) % 3].cross(edge[(k + 2) % 3]) * (1 / determinant);
  shape[0] = (shape[1] + shape[2] + shape[3]) * -1;
  for (int k = 0; k < 4; k++) gradient = gradient + shape[k] * temperature[element.nodes[k]];
  for (int k = 0; k < 4; k++)
    flux[k] = element.conductivity * fabs(determinant) / 6 * shape[k].dot(gradient);
}

__global__ void tetrahedra_residual(const Tetrahedron* elements, const Point* points,
                                    const double* temperature, double* residual, int count) {
  int e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= count) return;
  Tetrahedron element = elements[e];
  double flux[4];
  element_flux(element, points, temperature, flux);
  for (int k = 0; k < 4; k++) atomicAdd(&residual[element.nodes[k]], flux[k]);
}

__global__ void cholesky_batched(double* matrices, int n) {
  extern __shared__ double factor[];
  double* matrix = matrices + size_t(blockIdx.x) * n * n;
  const int row = threadIdx.x, pitch = n + 1;
  for (int i = row; i < n * n; i += blockDim.x) factor[i / n * pitch + i % n] = matrix[i];
  __syncthreads();
  for (int j = 0; j < n; ++j) {
    double value = 0;
    if (row >= j && row < n) {
      value = factor[row * pitch + j];
      for (int k = 0; k < j; ++k) value -= factor[row * pitch + k] * factor[j * pitch + k];
      if (row == j) factor[j * pitch + j] = sqrt(value);
    }
    __syncthreads();
    if (row > j && row < n) factor[row * pitch + j] = value / factor[j * pitch + j];
    __syncthreads();
  }
  for (int i = row; i < n * n; i += blockDim.x)
    matrix[i] = i % n <= i / n ? factor[i / n * pitch + i % n] : 0;
}

struct Particle {
  Field position, velocity;
  float charge_to_mass;
};
struct GridNode {
  Field electric, magnetic;
};

SHARED_CODE Particle pushed(Particle p, const GridNode* grid, int side, float dt) {
  int i = p.position.x, j = p.position.y, k = p.position.z;
  Field within = p.position - Field{float(i), float(j), float(k)}, e{}, b{};
  for (int corner = 0; corner < 8; ++corner) {
    int di = corner & 1, dj = corner >> 1 & 1, dk = corner >> 2;
    float weight = (di ? within.x : 1 - within.x) * (dj ? within.y : 1 - within.y) *
                   (dk ? within.z : 1 - within.z);
    const GridNode& node = grid[((k + dk) * side + j + dj) * side + i + di];
    e = e + node.electric * weight;
    b = b + node.magnetic * weight;
  }
  float half_step = p.charge_to_mass * dt / 2;
  Field u = p.velocity + e * half_step;
  Field turn = b * (half_step / sqrtf(1 + u.dot(u)));
  u = u + (u + u.cross(turn)).cross(turn * (2 / (1 + turn.dot(turn))));
  p.velocity = u + e * half_step;
  p.position = p.position + p.velocity * (dt / sqrtf(1 + p.velocity.dot(p.velocity)));
  return p;
}

__global__ void boris_push(Particle* particles, const GridNode* __restrict__ grid, size_t count,
                           int side, float dt) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) particles[i] = pushed(particles[i], grid, side, dt);
}

struct Orbit {
  double axis, eccentricity, inclination, phase;
};

SHARED_CODE double latitude_at(Orbit orbit, double time) {
  double e = orbit.eccentricity;
  double mean = fmod(orbit.phase + time * pow(orbit.axis, -1.5), 2 * M_PI), eccentric = M_PI;
  for (int iteration = 0; iteration < 30; iteration++) {
    double step = (eccentric - e * sin(eccentric) - mean) / (1 - e * cos(eccentric));
    eccentric -= step;
    if (fabs(step) < 1e-12) break;
  }
  double anomaly = atan2(sqrt(1 - e * e) * sin(eccentric), cos(eccentric) - e);
  return asin(sin(orbit.inclination) * sin(anomaly));
}

__global__ void kepler_latitudes(const Orbit* orbits, double* latitudes, int count, double time) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) latitudes[i] = latitude_at(orbits[i], time);
}

struct Put {
  float spot, strike, years, volatility;
};

__global__ void __launch_bounds__(1024)
    american_binomial(const Put* puts, float* prices, int steps, float rate) {
  __shared__ float values[2][1024];
  const Put put = puts[blockIdx.x];
  const int node = threadIdx.x;
  float dt = put.years / steps, jump = put.volatility * sqrtf(dt), discount = expf(-rate * dt);
  float up = (expm1f(rate * dt) - expm1f(-jump)) / (2 * sinhf(jump));
  auto exercise = [&](int step) { return put.strike - put.spot * expf(jump * (2 * node - step)); };
  values[steps & 1][node] = fmaxf(exercise(steps), 0);
  for (int step = steps - 1; step >= 0; --step) {
    __syncthreads();
    const float* later = values[~step & 1];
    if (node <= step)
      values[step & 1][node] =
          fmaxf(exercise(step), discount * (up * later[node + 1] + (1 - up) * later[node]));
  }
  if (node == 0) prices[blockIdx.x] = values[0][0];
}

void run_elements() {
  constexpr int kCells = 56, kSide = kCells + 1, kNodes = kSide * kSide * kSide;
  constexpr int kElements = 6 * kCells * kCells * kCells;
  Buffer<Point> points(generate<Point>(kNodes, [](size_t i) {
    auto jittered = [](size_t at) { return at + double(random_real(-0.15f, 0.15f)); };
    return Point{jittered(i % kSide), jittered(i / kSide % kSide), jittered(i / kSide / kSide)};
  }));
  // Each order of the three axes is one of a cube's six tetrahedra.
  Buffer<Tetrahedron> elements(generate<Tetrahedron>(kElements, [](size_t i) {
    const int step[] = {1, kSide, kSide * kSide};
    int cell = i / 6, first = i % 3, second = (first + 1 + i % 2) % 3;
    int origin =
        cell % kCells + cell / kCells % kCells * step[1] + cell / kCells / kCells * step[2];
    return Tetrahedron{{origin, origin + step[first], origin + step[first] + step[second],
                        origin + step[0] + step[1] + step[2]},
                       random_real(1, 2)};
  }));
  Buffer<double> temperature(reals<double>(kNodes)), residual(kNodes);
  tetrahedra_residual<<<blocks_for(kElements, 128), 128>>>(elements, points, temperature, residual,
                                                           kElements);
  std::vector<double> expected(kNodes);
  for (const Tetrahedron& element : elements.input) {
    double flux[4];
    element_flux(element, points.input.data(), temperature.input.data(), flux);
    for (int k = 0; k < 4; ++k) expected[element.nodes[k]] += flux[k];
  }
  check("tetrahedra_residual", residual, [&](size_t i) { return expected[i]; }, 1e-9);
}

void run_cholesky() {
  constexpr int kBatch = 2500, kOrder = 24, kEntries = kOrder * kOrder;
  auto lower = [](size_t i) {
    size_t row = i % kEntries / kOrder, column = i % kOrder;
    return column > row ? 0 : mix(i) * 0x1p-32 + (row == column ? 3 : -0.5);
  };
  std::vector<double> factors = generate<double>(kBatch * kEntries, lower);
  Buffer<double> matrices(generate<double>(factors.size(), [&](size_t i) {
    const double *a = &factors[i - i % kOrder],
                 *b = &factors[i - i % kEntries + i % kOrder * kOrder];
    return sum_over(kOrder, [&](size_t k) { return a[k] * b[k]; });
  }));
  cholesky_batched<<<kBatch, 32, kOrder*(kOrder + 1) * sizeof(double)>>>(matrices, kOrder);
  check("cholesky_batched", matrices, lower, 1e-9);
}

void run_particles() {
  constexpr int kCells = 48, kSide = kCells + 1, kPerCell = 12,
                kCount = kCells * kCells * kCells * kPerCell;
  auto random_field = [] { return Field{random_real(), random_real(), random_real()}; };
  Buffer<GridNode> grid(generate<GridNode>(
      kSide * kSide * kSide, [&](size_t) { return GridNode{random_field(), random_field()}; }));
  // Sorted by cell some steps ago, and drifted since.
  Buffer<Particle> particles(generate<Particle>(kCount, [&](size_t i) {
    auto drifted = [](int at) {
      return std::clamp(at + random_real(-0.5f, 1.5f), 0.f, kCells - 0.01f);
    };
    int cell = i / kPerCell;
    return Particle{
        {drifted(cell % kCells), drifted(cell / kCells % kCells), drifted(cell / kCells / kCells)},
        random_field(),
        i % 2 ? -1 : 0.1f};
  }));
  boris_push<<<blocks_for(kCount, 192), 192>>>(particles, grid, kCount, kSide, 0.4f);
  bool correct = true;
  for (int sample = 0; sample < 24; ++sample) {
    size_t i = mix(sample) % kCount;
    Particle want = pushed(particles.input[i], grid.input.data(), kSide, 0.4f),
             got = particles.read(i, 1)[0];
    Field moved = got.position - want.position, sped = got.velocity - want.velocity;
    correct &= moved.dot(moved) + sped.dot(sped) < 1e-7f;
  }
  expect("boris_push", correct);
}

void run_orbits() {
  constexpr int kCount = 12000;
  Buffer<Orbit> orbits(generate<Orbit>(kCount, [](size_t) {
    return Orbit{random_real(1.05f, 7), random_real(0, 0.75f), random_real(0, 1.5f),
                 random_real(0, 6)};
  }));
  Buffer<double> latitudes(kCount);
  kepler_latitudes<<<blocks_for(kCount, 128), 128>>>(orbits, latitudes, kCount, 107.0);
  check(
      "kepler_latitudes", latitudes, [&](size_t i) { return latitude_at(orbits.input[i], 107); },
      1e-8);
}

void run_options() {
  constexpr int kOptions = 40, kSteps = 1000;
  constexpr float kRate = 0.04f;
  Buffer<Put> puts(generate<Put>(kOptions, [](size_t) {
    return Put{random_real(80, 120), 100, random_real(0.25f, 2), random_real(0.15f, 0.5f)};
  }));
  Buffer<float> prices(kOptions);
  american_binomial<<<kOptions, 1024>>>(puts, prices, kSteps, kRate);
  check("american_binomial", prices, [&](size_t i) {
    Put put = puts.input[i];
    double dt = put.years / kSteps, u = std::exp(put.volatility * std::sqrt(dt));
    double discount = std::exp(-kRate * dt), up = (1 / discount - 1 / u) / (u - 1 / u);
    std::vector<double> values(kSteps + 2);
    for (int step = kSteps; step >= 0; --step) {
      double spot = put.spot * std::pow(u, -step);
      for (int node = 0; node <= step; ++node, spot *= u * u)
        values[node] = std::max(put.strike - spot,
                                discount * (up * values[node + 1] + (1 - up) * values[node]));
    }
    return values[0];
  });
}

int main() {
  run_elements();
  run_cholesky();
  run_particles();
  run_orbits();
  run_options();
  return finish();
}
