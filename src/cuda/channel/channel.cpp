#include "cuda/channel/channel.hpp"

#include "base/error.hpp"
#include "sim/saved.hpp"

namespace warpsim::cuda {
namespace {

// The first character of each entry of the log. A zero byte ends it.
constexpr char kKernel = 'k', kResults = 'r', kError = 'e';

Path log_of(const Path& options_file) { return options_file.string() + ".log"; }

File begin_log(const Path& path) {
  if (std::filesystem::exists(path))
    fail("a second process of this program uses CUDA; only one can be simulated");
  return File::create(path);
}

}  // namespace

void write_options(const Path& file, const sim::Options& options) {
  write_file(file, sim::saved(options));
}

sim::Options read_options(const Path& file) { return sim::options_from(read_file(file)); }

LogWriter::LogWriter(const Path& options_file) : file_(begin_log(log_of(options_file))) {}

void LogWriter::kernel(const stats::KernelResult& kernel) {
  file_.append(kKernel + sim::saved(kernel) + '\0');
}

void LogWriter::finished(stats::Results results) {
  results.kernels.clear();
  file_.append(kResults + sim::saved(results) + '\0');
}

void LogWriter::failed(const std::string& error) { file_.append(kError + error + '\0'); }

Log read_log(const Path& options_file) {
  Log log;
  log.began = std::filesystem::exists(log_of(options_file));
  if (!log.began) return log;
  const std::string text = read_file(log_of(options_file));
  // A crash can leave the last entry without its end.
  for (size_t begin = 0, end = 0; (end = text.find('\0', begin)) != std::string::npos;
       begin = end + 1) {
    const std::string_view entry(&text[begin + 1], &text[end]);
    if (text[begin] == kKernel) log.results.add(sim::kernel_from(entry));
    if (text[begin] == kError) log.error = entry;
    if (text[begin] != kResults) continue;
    log.results.kernels = std::exchange(log.results, sim::results_from(entry)).kernels;
    log.finished = true;
  }
  return log;
}

}  // namespace warpsim::cuda
