#include "exec/host_touches.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/bits.hpp"
#include "base/error.hpp"

namespace warpsim::exec {
namespace {

using trace::kManagedPageBytes;

constexpr uint64_t kPresent = uint64_t{1} << 63;
constexpr uint64_t kBytesPerRead = 64 << 20;

int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

size_t hash_of(const Allocation& allocation, uint64_t page) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(allocation.at(page)),
       std::min(kManagedPageBytes, allocation.address + allocation.size - page)});
}

}  // namespace

HostTouches::~HostTouches() {
  if (page_map_ >= 0) close(page_map_);
}

std::optional<std::vector<HostTouches::Touch>> HostTouches::take() {
  std::vector<Touch> touches;
  auto entry = memory_.allocations().lower_bound(trace::kManagedBase);
  if (entry == memory_.allocations().end() || page_faults() == faults_) return touches;
  if (page_map_ < 0) page_map_ = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (page_map_ < 0) return std::nullopt;
  for (; entry != memory_.allocations().end(); ++entry) find(entry->second, touches);
  skip();
  return touches;
}

void HostTouches::skip() {
  if (page_map_ >= 0) faults_ = page_faults();
}

void HostTouches::find(const Allocation& allocation, std::vector<Touch>& touches) {
  static const auto kHostPage = static_cast<uint64_t>(getpagesize());
  const uint64_t end = allocation.address + allocation.size;
  const size_t first = touches.size();
  std::vector<uint64_t> entries;
  for (uint64_t start = allocation.address; start < end; start += kBytesPerRead) {
    entries.resize(ceil_div(std::min(end - start, kBytesPerRead), kHostPage));
    if (pread(page_map_, entries.data(), std::span(entries).size_bytes(),
              static_cast<off_t>(start / kHostPage * sizeof(uint64_t))) < 0)
      fail("cannot read /proc/self/pagemap, which shows what the host does with managed memory");
    uint64_t latest = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      const uint64_t page = (start + i * kHostPage) / kManagedPageBytes * kManagedPageBytes;
      if ((entries[i] & kPresent) == 0 || std::exchange(latest, page) == page) continue;
      const bool writes = has_changed(allocation, page);
      if (touches.size() == first || touches.back().writes != writes ||
          touches.back().address + touches.back().bytes != page)
        touches.push_back({page, 0, writes});
      touches.back().bytes += std::min(kManagedPageBytes, end - page);
    }
  }
  for (const Touch& touch : std::span(touches).subspan(first))
    madvise(std::bit_cast<void*>(touch.address), touch.bytes, MADV_DONTNEED);
}

void HostTouches::watch_contents(const Allocation& allocation, uint64_t address, uint64_t bytes) {
  for (uint64_t page = address - address % kManagedPageBytes; page < address + bytes;
       page += kManagedPageBytes)
    hashes_[page] = hash_of(allocation, page);
}

bool HostTouches::has_changed(const Allocation& allocation, uint64_t page) {
  const auto known = hashes_.find(page);
  if (known == hashes_.end()) return true;
  const size_t before = std::exchange(known->second, hash_of(allocation, page));
  return known->second != before;
}

}  // namespace warpsim::exec
