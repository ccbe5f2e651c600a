// gfx950's direct-to-LDS loads and transposing reads on a CPU. arch/lds.hpp describes each.
#pragma once

#include "thread.hpp"

namespace trihip {

// A load spoils its destination at once and lands as late as it may. So a load that is issued too
// early, or waited for too late, shows as a wrong product.
class DirectLoads {
 public:
  void issue(char* lds, const char* base, uint32_t offset) {
    const bool aligned = reinterpret_cast<uintptr_t>(base + offset) % 4 == 0;
    if (!aligned || issued_ - landed_ == kMostInFlight) __builtin_trap();
    char* destination = lds + thread_index() % 64 * kChunkBytes;
    queue_[issued_++ % kMostInFlight] = {destination, load_global<Chunk, 4>(base + offset)};
    memset(destination, 0xff, kChunkBytes);
  }

  template <int InFlight>
  void wait() {
    for (; issued_ - landed_ > InFlight; ++landed_) {
      const Load& load = queue_[landed_ % kMostInFlight];
      store_shared(load.destination, load.data);
    }
  }

  // A load that outlived the mainloop would land in the epilogue's slab.
  ~DirectLoads() {
    if (issued_ != landed_) __builtin_trap();
  }

 private:
  static constexpr uint32_t kMostInFlight = 16;
  struct Load {
    char* destination;
    Chunk data;
  };
  Load queue_[kMostInFlight];
  uint32_t issued_ = 0;
  uint32_t landed_ = 0;
};

template <int Size>
__attribute__((noinline)) uint64_t load_shared_transposed(const char* address) {
  char* named = next_exchange();
  const uint32_t lane = thread_index() % 64;
  store_global(named + 8 * lane, load_shared<uint64_t>(address));
  sync_wave();
  const char* column = named + lane / 16 * 128 + lane % 16 * Size;
  char received[8];
  for (int line = 0; line < 8 / Size; ++line) {
    memcpy(received + line * Size, column + line * 16 * Size, Size);
  }
  return bit_cast<uint64_t>(received);
}

}  // namespace trihip
