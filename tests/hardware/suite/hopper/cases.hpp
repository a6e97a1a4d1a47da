// Each program here runs the kernels that its arguments name, or all of them.
#pragma once

#include <functional>
#include <string>

#include "../suite.hpp"
#include "launch.hpp"

// A narrow floating-point number that the suite's generators and checks can convert.
template <class T>
struct Narrow {
  Narrow() = default;
  explicit Narrow(float real) : value(real) {}
  operator double() const { return static_cast<float>(value); }
  T value;
};

struct Case {
  const char* kernel;
  std::function<void(const char* kernel)> run;
};

inline int run_cases(int argc, char** argv, const std::vector<Case>& cases) {
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty()) {
    for (const Case& each : cases) names.push_back(each.kernel);
  }
  for (const std::string& name : names) {
    auto found =
        std::find_if(cases.begin(), cases.end(), [&](auto& c) { return c.kernel == name; });
    if (found == cases.end()) {
      std::printf("FAIL: there is no kernel %s\n", name.c_str());
      return 1;
    }
    found->run(found->kernel);
  }
  return finish();
}

// Unlike reals(), these do not depend on which kernels ran before.
template <class T = float>
std::vector<T> seeded_reals(size_t count, unsigned seed) {
  return generate<T>(count, [=](size_t i) { return T((mix(i + mix(seed)) >> 8) * 0x1p-23f - 1); });
}

inline std::vector<unsigned> seeded_integers(size_t count, unsigned limit) {
  return generate<unsigned>(count, [=](size_t i) { return mix(i + 1) % limit; });
}
