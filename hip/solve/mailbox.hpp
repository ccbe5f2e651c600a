// How the blocks of one launch wait for one another, through memory that starts with every bit set.
//
// A block does not work on the item of its own index. It draws a ticket, and may wait only for the
// items of lower tickets. Those were drawn by blocks that are running, and the lowest unfinished
// one waits for nothing. So there is no deadlock, whatever order blocks start in and however few
// run at once.
//
// A value is its own flag: it has arrived once its slot no longer has every bit set. That takes one
// trip to memory where a separate flag takes two, and no fence.
#pragma once

#include "../arch/coherent.hpp"
#include "../index.hpp"

namespace trihip {

// The whole block gets the same ticket. `slot` is in shared memory, and the block must pass another
// barrier before it draws again.
TRIHIP_DEVICE uint32_t draw_ticket(char* counter, uint32_t& slot) {
  if (thread_index() == 0) slot = fetch_increment(counter) + 1;
  barrier();
  return opaque_uniform(slot);
}

// A floating-point value on its way from one block to others.
template <class T>
struct Mail {
  using Word = Bits<lesser<int>(sizeof(T), 8)>;
  static constexpr int kWords = sizeof(T) / sizeof(Word);
  static constexpr Word kEmpty = Word(~0ull);
  Word words[kWords];

  static TRIHIP_DEVICE void post(char* slot, T value) {
    const Mail mail = bit_cast<Mail>(value);
    TRIHIP_UNROLL
    for (int i = 0; i < kWords; ++i) {
      // A value with every bit set is a NaN, and goes as another NaN.
      store_coherent<Word>(slot + i * sizeof(Word), lesser(mail.words[i], Word(kEmpty - 1)));
    }
  }

  // Starts to load what is there now.
  static TRIHIP_DEVICE Mail peek(const char* slot) {
    Mail mail;
    TRIHIP_UNROLL
    for (int i = 0; i < kWords; ++i) mail.words[i] = load_coherent<Word>(slot + i * sizeof(Word));
    return mail;
  }

  // Looks again until the value is there, with a sleep of `quarters` before each look.
  TRIHIP_DEVICE void wait(const char* slot, int quarters) {
    while (words[0] == kEmpty || words[kWords - 1] == kEmpty) {
      sleep_for(quarters);
      *this = peek(slot);
    }
  }
};

}  // namespace trihip
