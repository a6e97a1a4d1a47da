#pragma once

#include "config/fields.hpp"
#include "launch/array.hpp"
#include "sim/session.hpp"

namespace warpsim::launch {

using config::Fields;
using config::Yaml;

struct Buffer {
  Array array;
  uint64_t address;
  int device;  ///< trace::kHost if it is pinned.
};

/// A GPU's number, or `host`.
int read_place(const Yaml& value, const sim::Session& session);

/// The `buffers` of a launch file, allocated and filled.
class Buffers {
 public:
  /// `folder` holds the launch file; `module` is its PTX.
  Buffers(sim::Session& session, uint32_t module, Path folder)
      : session_(session), module_(module), folder_(std::move(folder)) {}

  void add(const std::string& name, const Yaml& description);
  const Buffer* find(const std::string& name) const;
  /// Fails, with a suggestion, if there is none.
  const Buffer& get(const std::string& name) const;

 private:
  const exec::Allocation& allocate(const std::string& name, const Fields& fields, int device,
                                   exec::Allocation::Kind kind, uint64_t bytes);

  void advise(const Buffer& buffer, const Yaml& description);

  sim::Session& session_;
  uint32_t module_;
  Path folder_;
  std::map<std::string, Buffer> buffers_;
};

/// One entry of `outputs`. It is read before anything runs, so that mistakes show at once.
class Output {
 public:
  Output(std::string name, const Yaml& description, const Buffer& buffer, const Path& folder);

  /// Saves, prints and checks the buffer. Printed lines are added to `printed`.
  void deliver(bool saves, std::string& printed) const;

 private:
  void check() const;

  std::string name_, place_;
  Array array_;
  std::optional<Path> save_;
  uint64_t print_;
  double tolerance_;
  /// Expected values: one for every element, or one for each of the first.
  std::string expected_;
  bool expects_everywhere_ = false;
};

}  // namespace warpsim::launch
