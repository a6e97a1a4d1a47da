// Scientific codes in double precision.
#include "suite.hpp"

struct alignas(16) Body {
  double x, y, z, mass;
};

SHARED_CODE void attract(const Body& self, const Body& other, double (&force)[3]) {
  double dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
  double inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01),
         scale = other.mass * inverse * inverse * inverse;
  force[0] += dx * scale;
  force[1] += dy * scale;
  force[2] += dz * scale;
}

__global__ void nbody_tiled(const Body* bodies, double* out, int n) {
  __shared__ Body tile[128];
  Body self = bodies[thread_index()];
  double force[3] = {};
  for (int base = 0; base < n; base += 128) {
    tile[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
#pragma unroll 4
    for (int j = 0; j < 128; ++j) attract(self, tile[j], force);
    __syncthreads();
  }
  for (int d = 0; d < 3; ++d) out[thread_index() * 3 + d] = force[d];
}

SHARED_CODE double pair_energy(const Body* atoms, const int* neighbours, int i, int n, int count) {
  Body self = atoms[i];
  double energy = 0;
  for (int k = 0; k < count; ++k) {
    Body other = atoms[neighbours[k * n + i]];
    double dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z,
           r2 = dx * dx + dy * dy + dz * dz;
    if (r2 > 0.01 && r2 < 0.5) {
      double s2 = 0.02 / r2, s6 = s2 * s2 * s2;
      energy += 4 * s6 * (s6 - 1);
    }
  }
  return energy;
}

__global__ void lennard_jones(const Body* atoms, const int* neighbours, double* energy, int n,
                              int count) {
  energy[thread_index()] = pair_energy(atoms, neighbours, thread_index(), n, count);
}

// Rusanov fluxes through the four faces of a cell of an unstructured mesh.
SHARED_CODE void cell_flux(const double* state, const int* neighbours, int i, int n,
                           double (&net)[4]) {
  auto load = [&](int cell, int face, double (&u)[4], double (&flux)[4]) {
    for (int v = 0; v < 4; ++v) u[v] = state[v * n + cell];
    u[3] += 4;
    double speed = u[1 + face % 2] / u[0],
           pressure = 0.4 * (u[3] - 0.5 * (u[1] * u[1] + u[2] * u[2]) / u[0]);
    for (int v = 0; v < 4; ++v) flux[v] = u[v] * speed;
    flux[1 + face % 2] += pressure;
    flux[3] += pressure * speed;
    return fabs(speed) + sqrt(1.4 * pressure / u[0]);
  };
  for (int face = 0; face < 4; ++face) {
    double left[4], right[4], out[4], in[4];
    double fastest =
        fmax(load(i, face, left, out), load(neighbours[face * n + i], face, right, in));
    for (int v = 0; v < 4; ++v)
      net[v] += (face < 2 ? 0.5 : -0.5) * (out[v] + in[v]) - 0.5 * fastest * (right[v] - left[v]);
  }
}

__global__ void euler_flux(const double* state, const int* neighbours, double* out, int n) {
  double net[4] = {};
  cell_flux(state, neighbours, thread_index(), n, net);
  for (int v = 0; v < 4; ++v) out[v * n + thread_index()] = net[v];
}

SHARED_CODE double call_price(double spot, double strike, double years) {
  double spread = 0.3 * sqrt(years), d1 = (log(spot / strike) + 0.065 * years) / spread;
  return 0.5 * (spot * erfc(-d1 * M_SQRT1_2) -
                strike * exp(-0.02 * years) * erfc((spread - d1) * M_SQRT1_2));
}

__global__ void black_scholes(const double* in, double* price, int n) {
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
    price[i] = call_price(in[i], in[n + i], in[2 * n + i]);
}

SHARED_CODE double swing(double angle, int steps) {
  constexpr double h = 0.01;
  double speed = 0;
  for (int step = 0; step < steps; ++step) {
    double a1 = -sin(angle), a2 = -sin(angle + h / 2 * speed + h * h / 8 * a1),
           a3 = -sin(angle + h * speed + h * h / 2 * a2);
    angle += h * speed + h * h / 6 * (a1 + 2 * a2);
    speed += h / 6 * (a1 + 4 * a2 + a3);
  }
  return angle;
}

__global__ void pendulum_runge_kutta(const double* start, double* end, int steps) {
  end[thread_index()] = swing(start[thread_index()], steps);
}

SHARED_CODE void solve_tridiagonal(const double* right, double* upper, double* x, int n,
                                   int stride) {
  double c = 0, d = 0;
  for (int i = 0; i < n; ++i) {
    double pivot = 2 + right[i * stride] + c;
    upper[i * stride] = c = -1 / pivot;
    x[i * stride] = d = (right[i * stride] + d) / pivot;
  }
  for (int i = n - 2; i >= 0; --i) x[i * stride] -= upper[i * stride] * x[(i + 1) * stride];
}

__global__ void thomas_batched(const double* right, double* upper, double* x, int n, int systems) {
  int s = thread_index();
  solve_tridiagonal(right + s, upper + s, x + s, n, systems);
}

__global__ void conjugate_gradient_update(const double* p, const double* q, double* x, double* r,
                                          double* norm, double alpha, size_t n) {
  double squares = 0;
  for (size_t i = thread_index(); i < n; i += size_t(gridDim.x) * blockDim.x) {
    x[i] += alpha * p[i];
    double residual = r[i] -= alpha * q[i];
    squares += residual * residual;
  }
  squares = block_sum(squares);
  if (threadIdx.x == 0) atomicAdd(norm, squares);
}

int main() {
  constexpr int kCount = 1 << 23;
  Buffer<double> in(reals<double>(kCount, 0.5f, 1.5f));
  const double* x = in.input.data();
  const Body* bodies = reinterpret_cast<const Body*>(x);

  Buffer<double> forces(2560 * 3);
  nbody_tiled<<<20, 128>>>(in.as<Body>(), forces, 2560);
  check(
      "nbody_tiled", forces,
      [&](size_t i) {
        double force[3] = {};
        for (int j = 0; j < 2560; ++j) attract(bodies[i / 3], bodies[j], force);
        return force[i % 3];
      },
      1e-9);

  auto nearby = [](int n, int count) {
    return generate<int>(n * count, [n](int i) { return (i + random_bits() % 512) % n; });
  };
  Buffer<int> neighbours(nearby(32768, 64)), faces(nearby(1 << 18, 4));
  Buffer<double> energy(32768), fluxes(4 << 18);
  lennard_jones<<<128, 256>>>(in.as<Body>(), neighbours, energy, 32768, 64);
  check(
      "lennard_jones", energy,
      [&](int i) { return pair_energy(bodies, neighbours.input.data(), i, 32768, 64); }, 1e-9);
  euler_flux<<<2048, 128>>>(in, faces, fluxes, 1 << 18);
  check(
      "euler_flux", fluxes,
      [&](int i) {
        double net[4] = {};
        cell_flux(x, faces.input.data(), i % (1 << 18), 1 << 18, net);
        return net[i >> 18];
      },
      1e-9);

  Buffer<double> price(400000), angle(2048);
  black_scholes<<<480, 128>>>(in, price, 400000);
  check(
      "black_scholes", price, [&](int i) { return call_price(x[i], x[400000 + i], x[800000 + i]); },
      1e-9);
  pendulum_runge_kutta<<<32, 64>>>(in, angle, 500);
  check("pendulum_runge_kutta", angle, [&](int i) { return swing(x[i], 500); }, 1e-9);

  Buffer<double> upper(256 * 4096), solution(256 * 4096);
  thomas_batched<<<64, 64>>>(in, upper, solution, 256, 4096);
  std::vector<double> host_upper(upper.size), host_solution(upper.size);
  check(
      "thomas_batched", solution,
      [&](int i) {
        int s = i % 4096;
        solve_tridiagonal(x + s, &host_upper[s], &host_solution[s], 256, 4096);
        return host_solution[i];
      },
      1e-9);

  constexpr int kUnknowns = kCount / 2;
  Buffer<double> estimate(kUnknowns), residual(kUnknowns), norm(1);
  conjugate_gradient_update<<<1024, 256>>>(in, in + kUnknowns, estimate, residual, norm, 0.5,
                                           kUnknowns);
  check("conjugate_gradient_update", residual, [&](int i) { return -0.5 * x[kUnknowns + i]; }, 0);
  return finish();
}
