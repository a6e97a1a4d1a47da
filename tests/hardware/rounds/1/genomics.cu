// Alignment, indexing, sketching, segmentation and linkage on DNA sequences.
#include "../../suite/suite.hpp"

constexpr int kMatch = 2, kMismatch = -3, kGapOpen = 5, kGapExtend = 2;

// One thread per query base; the block sweeps the anti-diagonals.
__global__ void smith_waterman_wavefront(const char* queries, const char* targets, int* scores,
                                         int target_length) {
  extern __shared__ short diagonals[];
  const int row = threadIdx.x, rows = blockDim.x;
  short* score = diagonals;
  short* vertical = diagonals + 2 * rows;
  const char base = queries[blockIdx.x * rows + row];
  const char* target = targets + blockIdx.x * target_length;
  int left = 0, corner = 0, horizontal = 0, best = 0;
  for (int d = 0; d < rows + target_length - 1; ++d) {
    int column = d - row, now = (d & 1) * rows, before = rows - now;
    if (column >= 0 && column < target_length) {
      int up = row ? score[before + row - 1] : 0;
      int gap = max(up - kGapOpen, (row ? vertical[before + row - 1] : 0) - kGapExtend);
      horizontal = max(left - kGapOpen, horizontal - kGapExtend);
      left =
          max(max(0, corner + (base == target[column] ? kMatch : kMismatch)), max(gap, horizontal));
      corner = up;
      best = max(best, left);
      score[now + row] = left;
      vertical[now + row] = gap;
    }
    __syncthreads();
  }
  atomicMax(&scores[blockIdx.x], best);
}

constexpr uint64_t kSketchPrime = 0xffffffffffc5;
constexpr int kSketchSize = 4;

SHARED_CODE uint64_t sketch_hash(uint64_t kmer, int which, uint64_t prime) {
  return (kmer * (1000003 + 77776 * which) + 0x5bd1e995) % prime;
}

__global__ void minhash_reads(const char* reads, uint64_t* sketches, size_t count, int length,
                              int k, uint64_t prime) {
  size_t read = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  if (read >= count) return;
  uint64_t forward = 0, reverse = 0, mask = (1ull << 2 * k) - 1, lowest[kSketchSize];
  for (uint64_t& value : lowest) value = prime;
  for (int i = 0; i < length; i++) {
    uint64_t code;
    switch (reads[read * length + i]) {
      case 'A': code = 0; break;
      case 'C': code = 1; break;
      case 'G': code = 2; break;
      default: code = 3;
    }
    forward = (forward << 2 | code) & mask;
    reverse = reverse >> 2 | (3 - code) << (2 * k - 2);
    if (i < k - 1) continue;
    uint64_t canonical = forward < reverse ? forward : reverse;
    for (int h = 0; h < kSketchSize; h++) {
      uint64_t value = sketch_hash(canonical, h, prime);
      if (value < lowest[h]) lowest[h] = value;
    }
  }
  for (int h = 0; h < kSketchSize; h++) sketches[read * kSketchSize + h] = lowest[h];
}

// Sixty-four symbols of the transformed text as two bit planes, after their rank checkpoints.
struct alignas(32) RankBlock {
  unsigned before[4];
  uint64_t low, high;
};

SHARED_CODE unsigned last_to_first(const RankBlock* index, unsigned position, int symbol) {
  const RankBlock& block = index[position / 64];
  uint64_t same = (symbol & 1 ? block.low : ~block.low) & (symbol & 2 ? block.high : ~block.high);
  same &= (1ull << position % 64) - 1;
#ifdef __CUDA_ARCH__
  return block.before[symbol] + __popcll(same);
#else
  return block.before[symbol] + __builtin_popcountll(same);
#endif
}

SHARED_CODE int longest_suffix(const RankBlock* index, unsigned symbols, const uint8_t* read,
                               int length) {
  unsigned low = 0, high = symbols;
  for (int i = length - 1; i >= 0; --i) {
    low = last_to_first(index, low, read[i]);
    high = last_to_first(index, high, read[i]);
    if (low == high) return length - 1 - i;
  }
  return length;
}

__global__ void fm_index_search(const RankBlock* __restrict__ index, unsigned symbols,
                                const uint8_t* __restrict__ reads, int* __restrict__ matched,
                                int count, int length) {
  for (int r = thread_index(); r < count; r += gridDim.x * blockDim.x)
    matched[r] = longest_suffix(index, symbols, reads + r * length, length);
}

constexpr int kStates = 48, kMarks = 16;
__constant__ float start_score[kStates];

__global__ void viterbi_segments(const float* transition, const float* emission,
                                 const uint8_t* marks, uint8_t* back, uint8_t* path, int length) {
  __shared__ float moves[kStates][kStates], score[kStates];
  int state = threadIdx.x;
  marks += blockIdx.x * length;
  path += blockIdx.x * length;
  back += blockIdx.x * length * kStates;
  for (int from = 0; from < kStates; from++)
    moves[from][state] = transition[from * kStates + state];
  score[state] = start_score[state];
  __syncthreads();
  for (int t = 0; t < length; t++) {
    float best = -INFINITY;
    int origin = 0;
    for (int from = 0; from < kStates; from++) {
      float candidate = score[from] + moves[from][state];
      if (candidate > best) best = candidate, origin = from;
    }
    __syncthreads();
    score[state] = best + emission[state * kMarks + marks[t]];
    back[t * kStates + state] = origin;
    __syncthreads();
  }
  if (state != 0) return;
  for (int s = 1; s < kStates; s++)
    if (score[s] > score[state]) state = s;
  for (int t = length - 1; t >= 0; t--) {
    path[t] = state;
    state = back[t * kStates + state];
  }
}

__global__ void linkage_disequilibrium(const unsigned long long* alleles, float* r_squared,
                                       int sites, int words) {
  int a = blockIdx.y * blockDim.y + threadIdx.y, b = blockIdx.x * blockDim.x + threadIdx.x;
  if (a >= sites || b > a) return;
  int in_a = 0, in_b = 0, in_both = 0;
  for (int w = 0; w < words; ++w) {
    unsigned long long x = alleles[w * sites + a], y = alleles[w * sites + b];
    in_a += __popcll(x);
    in_b += __popcll(y);
    in_both += __popcll(x & y);
  }
  float n = 64.f * words, p = in_a / n, q = in_b / n, d = in_both / n - p * q;
  r_squared[a * sites + b] = r_squared[b * sites + a] = d * d / (p * (1 - p) * q * (1 - q));
}

char random_base(size_t) { return "ACGT"[random_bits() % 4]; }

void run_alignment() {
  constexpr int kPairs = 200, kQuery = 160, kTarget = 300;
  Buffer<char> targets(generate<char>(kPairs * kTarget, random_base));
  Buffer<char> queries(generate<char>(kPairs * kQuery, [&](size_t i) {
    size_t deleted = i % kQuery / 50;
    return random_bits() % 10 ? targets.input[i / kQuery * kTarget + 60 + i % kQuery + deleted]
                              : random_base(i);
  }));
  Buffer<int> scores(kPairs);
  smith_waterman_wavefront<<<kPairs, kQuery, 4 * kQuery * sizeof(short)>>>(queries, targets, scores,
                                                                           kTarget);
  check(
      "smith_waterman_wavefront", scores,
      [&](size_t pair) {
        std::vector<int> above(kTarget), vertical(kTarget);
        int best = 0;
        for (int i = 0; i < kQuery; ++i)
          for (int j = 0, left = 0, corner = 0, horizontal = 0; j < kTarget; ++j) {
            bool same = queries.input[pair * kQuery + i] == targets.input[pair * kTarget + j];
            vertical[j] = std::max(above[j] - kGapOpen, vertical[j] - kGapExtend);
            horizontal = std::max(left - kGapOpen, horizontal - kGapExtend);
            left = std::max({0, corner + (same ? kMatch : kMismatch), vertical[j], horizontal});
            corner = std::exchange(above[j], left);
            best = std::max(best, left);
          }
        return best;
      },
      0);
}

void run_sketch() {
  constexpr int kReads = 20000, kLength = 100, kK = 21;
  Buffer<char> reads(generate<char>(kReads * kLength, random_base));
  Buffer<uint64_t> sketches(kReads * kSketchSize);
  minhash_reads<<<blocks_for(kReads, 128), 128>>>(reads, sketches, kReads, kLength, kK,
                                                  kSketchPrime);
  check(
      "minhash_reads", sketches,
      [&](size_t i) {
        auto code = [&](int at) {
          char base = reads.input[i / kSketchSize * kLength + at];
          return (base > 'A') + (base > 'C') + (base > 'G');
        };
        uint64_t lowest = kSketchPrime;
        for (int first = 0; first + kK <= kLength; ++first) {
          uint64_t forward = 0, reverse = 0;
          for (int j = 0; j < kK; ++j) {
            forward = forward * 4 + code(first + j);
            reverse = reverse * 4 + 3 - code(first + kK - 1 - j);
          }
          lowest = std::min(lowest,
                            sketch_hash(std::min(forward, reverse), i % kSketchSize, kSketchPrime));
        }
        return lowest;
      },
      0);
}

void run_search() {
  constexpr unsigned kBlocks = 1 << 17, kSymbols = kBlocks * 64, kReads = 30000, kLength = 64;
  auto word = [] {
    uint64_t high = random_bits();
    return high << 32 | random_bits();
  };
  std::vector<RankBlock> blocks(kBlocks + 1);
  unsigned seen[4] = {};
  for (unsigned i = 0; i <= kBlocks; ++i) {
    RankBlock& b = blocks[i] = {{seen[0], seen[1], seen[2], seen[3]}, word(), word()};
    for (int s = 0; s < 4 && i < kBlocks; ++s)
      seen[s] += __builtin_popcountll((s & 1 ? b.low : ~b.low) & (s & 2 ? b.high : ~b.high));
  }
  for (RankBlock& b : blocks)
    for (unsigned s = 0, smaller = 0; s < 4; smaller += seen[s++]) b.before[s] += smaller;
  // Walking the index backwards spells text that occurs in it; sequencing errors end a match.
  std::vector<uint8_t> bases(kReads * kLength);
  std::vector<unsigned> positions = integers<unsigned>(kReads, kSymbols);
  for (int i = kLength - 1; i >= 0; --i)
    for (unsigned r = 0; r < kReads; ++r) {
      unsigned& at = positions[r];
      int symbol = (blocks[at / 64].low >> at % 64 & 1) + 2 * (blocks[at / 64].high >> at % 64 & 1);
      bases[r * kLength + i] = symbol ^ (random_bits() % 80 == 0);
      at = last_to_first(blocks.data(), at, symbol);
    }
  Buffer<RankBlock> index(std::move(blocks));
  Buffer<uint8_t> reads(std::move(bases));
  Buffer<int> matched(kReads);
  fm_index_search<<<132, 128>>>(index, kSymbols, reads, matched, kReads, kLength);
  check(
      "fm_index_search", matched,
      [&](size_t r) {
        return longest_suffix(index.input.data(), kSymbols, &reads.input[r * kLength], kLength);
      },
      0);
}

void run_segmentation() {
  constexpr int kTracks = 23, kLength = 320;
  std::vector<float> start = reals(kStates, -4, 0);
  require(cudaMemcpyToSymbol(start_score, start.data(), sizeof start_score));
  Buffer<float> transition(reals(kStates * kStates, -8, 0)),
      emission(reals(kStates * kMarks, -6, 0));
  Buffer<uint8_t> marks(integers<uint8_t>(kTracks * kLength, kMarks));
  Buffer<uint8_t> back(marks.size * kStates), path(marks.size);
  viterbi_segments<<<kTracks, kStates>>>(transition, emission, marks, back, path, kLength);
  check(
      "viterbi_segments", path,
      [&](size_t i) {
        std::vector<float> score = start, next(kStates);
        std::vector<int> origin(kLength * kStates);
        for (int t = 0; t < kLength; ++t, score.swap(next))
          for (int s = 0; s < kStates; ++s) {
            float best = -INFINITY;
            for (int from = 0; from < kStates; ++from)
              if (float c = score[from] + transition.input[from * kStates + s]; c > best)
                best = c, origin[t * kStates + s] = from;
            next[s] = best + emission.input[s * kMarks + marks.input[i - i % kLength + t]];
          }
        int state = std::max_element(score.begin(), score.end()) - score.begin();
        for (size_t t = kLength - 1; t > i % kLength; --t) state = origin[t * kStates + state];
        return state;
      },
      0);
}

void run_linkage() {
  constexpr int kSites = 400, kWords = 16;
  Buffer<unsigned long long> alleles(generate<unsigned long long>(kSites * kWords, [](size_t i) {
    unsigned long long ancestral = mix(i / kSites + 1) * 0x9e3779b97f4a7c15ull;
    return ancestral ^ random_bits();
  }));
  Buffer<float> r_squared(kSites * kSites);
  linkage_disequilibrium<<<dim3(kSites / 16, kSites / 16), dim3(16, 16)>>>(alleles, r_squared,
                                                                           kSites, kWords);
  check(
      "linkage_disequilibrium", r_squared,
      [&](size_t i) {
        auto frequency = [&](size_t a, size_t b) {
          return sum_over(kWords,
                          [&](size_t w) {
                            return __builtin_popcountll(alleles.input[w * kSites + a] &
                                                        alleles.input[w * kSites + b]);
                          }) /
                 (64 * kWords);
        };
        size_t a = i / kSites, b = i % kSites;
        double p = frequency(a, a), q = frequency(b, b), d = frequency(a, b) - p * q;
        return d * d / (p * (1 - p) * q * (1 - q));
      },
      1e-4);
}

int main() {
  run_alignment();
  run_sketch();
  run_search();
  run_segmentation();
  run_linkage();
  return finish();
}
