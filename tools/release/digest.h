// What the programs that print digests share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "kernels.h"

namespace volops {

using Memory = std::vector<char>;

struct SerialContext : Context {
  ~SerialContext() {
    for (void* memory : lent) std::free(memory);
  }
  int device() const override { return -1; }
  int threads() const override { return 1; }
  void parallel(int64_t count, int64_t, Task task, void* state) const override {
    task(0, count, state);
  }
  void* scratch(int64_t bytes) override {
    return lent.emplace_back(std::aligned_alloc(64, (bytes / 64 + 1) * 64));
  }

  std::vector<void*> lent;
};

inline std::mt19937_64 engine(1);

inline int64_t draw(int64_t low, int64_t high) {
  return low + int64_t(engine() % (high - low + 1));
}

inline void print_digest(const char* what, const void* data, int64_t bytes) {
  uint64_t hash = 0;
  for (int64_t i = 0; i < bytes; ++i)
    hash = (hash + static_cast<const uint8_t*>(data)[i]) * 0x9e3779b97f4a7c15 + (hash >> 31);
  std::printf("%s %016llx\n", what, static_cast<unsigned long long>(hash));
}

inline void print_digest(const char* what, const Memory& memory) {
  print_digest(what, memory.data(), memory.size());
}

}  // namespace volops
