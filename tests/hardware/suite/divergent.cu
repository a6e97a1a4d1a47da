// Branchy code: rendering, Monte Carlo, hashing and text.
#include "suite.hpp"

SHARED_CODE float next_uniform(unsigned& state) {
  state = state * 1664525u + 1013904223u;
  return ((state >> 8) + 0.5f) * 0x1p-24f;
}

SHARED_CODE float scene_distance(float x, float y, float z) {
  float cx = x - 2 * floorf(x / 2) - 1, cz = z - 2 * floorf(z / 2) - 1;
  return fminf(sqrtf(cx * cx + (y + 0.5f) * (y + 0.5f) + cz * cz) - 0.5f, y + 1);
}

SHARED_CODE float march(int px, int py, int n) {
  float dx = 2.0f * px / n - 1, dy = 0.3f - float(py) / n, scale = 1 / sqrtf(dx * dx + dy * dy + 1),
        t = 0;
  for (int step = 0; step < 96 && t < 30; ++step) {
    float d = scene_distance(dx * scale * t, 0.6f + dy * scale * t, scale * t);
    if (d < 1e-3f) break;
    t += d;
  }
  return t;
}

__global__ void ray_march(float* depth, int n) {
  int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  depth[y * n + x] = march(x, y, n);
}

SHARED_CODE int escape_time(int i, int n) {
  float x = 3.0f * (i % n) / n - 1.5f, y = 2.0f * (i / n) / n - 1;
  int steps = 0;
  for (; steps < 500 && x * x + y * y < 4; ++steps) {
    float next = x * x - y * y - 0.123f;
    y = 2 * x * y + 0.745f;
    x = next;
  }
  return steps;
}

__global__ void julia_set(int* steps, int n) {
  steps[thread_index()] = escape_time(thread_index(), n);
}

SHARED_CODE int transmitted_photons(unsigned seed, int photons) {
  unsigned state = mix(seed);
  int through = 0;
  for (int p = 0; p < photons; ++p) {
    float depth = 0, direction = 1;
    while (true) {
      depth -= direction * logf(next_uniform(state));
      if (depth > 4) ++through;
      if (depth > 4 || depth < 0 || next_uniform(state) < 0.1f) break;
      direction = 2 * next_uniform(state) - 1;
    }
  }
  return through;
}

__global__ void photon_transport(int* through, int photons) {
  through[thread_index()] = transmitted_photons(thread_index(), photons);
}

SHARED_CODE float asian_payoff(unsigned seed, int steps) {
  unsigned state = mix(seed);
  float price = 100, sum = 0;
  for (int step = 0; step < steps; ++step) {
    float radius = sqrtf(-2 * logf(next_uniform(state)));
    price *= expf(1e-4f + 0.01f * radius * cosf(6.2831853f * next_uniform(state)));
    sum += price;
  }
  return fmaxf(sum / steps - 95, 0);
}

__global__ void option_paths(float* payoff, int steps) {
  payoff[thread_index()] = asian_payoff(thread_index(), steps);
}

SHARED_CODE int collatz_steps(uint64_t n) {
  int steps = 0;
  for (; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

__global__ void collatz(int* steps, uint64_t first) {
  steps[thread_index()] = collatz_steps(first + thread_index());
}

SHARED_CODE unsigned power_modulo(uint64_t base, unsigned exponent, uint64_t modulus) {
  uint64_t result = 1;
  for (; exponent; exponent >>= 1) {
    if (exponent & 1) result = result * base % modulus;
    base = base * base % modulus;
  }
  return result;
}

__global__ void fermat_test(unsigned* residue) {
  unsigned candidate = mix(thread_index()) | 3;
  residue[thread_index()] = power_modulo(2, candidate - 1, candidate);
}

SHARED_CODE unsigned rotate_left(unsigned x, int n) { return x << n | x >> (32 - n); }

// The compression function of SHA-1, iterated as key stretching does.
SHARED_CODE unsigned stretch(unsigned key, int iterations) {
  unsigned h[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  for (int i = 0; i < iterations; ++i) {
    unsigned w[16] = {key, h[0], h[1], h[2], h[3], h[4], 0x80000000};
    unsigned a = h[0], b = h[1], c = h[2], d = h[3], e = h[4];
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int t = 0; t < 80; ++t) {
      if (t >= 16)
        w[t % 16] =
            rotate_left(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16], 1);
      unsigned f = t < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                   : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                   : t < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                            : (b ^ c ^ d) + 0xca62c1d6;
      unsigned next = rotate_left(a, 5) + f + e + w[t % 16];
      e = d, d = c, c = rotate_left(b, 30), b = a, a = next;
    }
    h[0] += a, h[1] += b, h[2] += c, h[3] += d, h[4] += e;
  }
  return h[0];
}

__global__ void sha1_stretch(unsigned* digest, int iterations) {
  digest[thread_index()] = stretch(thread_index(), iterations);
}

SHARED_CODE unsigned evaluate_line(const char* text, int length) {
  unsigned total = 0, number = 0;
  for (int i = 0; i < length && text[i] != '\n'; ++i) {
    switch (text[i]) {
      case '+': total += number; break;
      case '-': total -= number; break;
      case '*': total *= number | 1; break;
      case '/': total /= number | 1; break;
      case ' ': continue;
      default: number = number * 10 + (text[i] - '0'); continue;
    }
    number = 0;
  }
  return total;
}

__global__ void parse_lines(const char* text, unsigned* value, int length) {
  value[thread_index()] = evaluate_line(text + thread_index() * length, length);
}

int main() {
  Buffer<float> depth(384 * 384);
  ray_march<<<dim3(48, 48), dim3(8, 8)>>>(depth, 384);
  check("ray_march", depth, [](int i) { return march(i % 384, i / 384, 384); }, 1e-2, 2);

  Buffer<int> steps(256 * 256);
  julia_set<<<256, 256>>>(steps, 256);
  check("julia_set", steps, [](int i) { return escape_time(i, 256); }, 0, 2);

  Buffer<int> through(4096);
  photon_transport<<<64, 64>>>(through, 48);
  check("photon_transport", through, [](int i) { return transmitted_photons(i, 48); }, 0, 2);

  Buffer<float> payoff(8192);
  option_paths<<<64, 128>>>(payoff, 252);
  check("option_paths", payoff, [](int i) { return asian_payoff(i, 252); });

  Buffer<int> lengths(32768);
  collatz<<<128, 256>>>(lengths, 1000000007);
  check("collatz", lengths, [](int i) { return collatz_steps(1000000007 + i); }, 0);

  Buffer<unsigned> residue(32768), digest(2048);
  fermat_test<<<256, 128>>>(residue);
  check(
      "fermat_test", residue, [](int i) { return power_modulo(2, (mix(i) | 3) - 1, mix(i) | 3); },
      0);
  sha1_stretch<<<16, 128>>>(digest, 200);
  check("sha1_stretch", digest, [](int i) { return stretch(i, 200); }, 0);

  Buffer<char> text(generate<char>(8192 * 200, [](size_t) {
    return random_bits() % 150 ? "0123456789+-*/  "[random_bits() % 16] : '\n';
  }));
  Buffer<unsigned> value(8192);
  parse_lines<<<64, 128>>>(text, value, 200);
  check("parse_lines", value, [&](int i) { return evaluate_line(&text.input[i * 200], 200); }, 0);
  return finish();
}
