#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "cukiln/dtype.hpp"
#include "cukiln/small_vector.hpp"

namespace cukiln::detail {

using Key = SmallVector<std::uint32_t, 16>;

/// A dtype as part of a key. Records are told apart by their sizes' low bits, which is enough for
/// any that a kernel can hold.
inline std::uint32_t key_of(DType dtype) {
  return dtype.size << 3 | static_cast<std::uint32_t>(dtype.kind);
}

/// Values that are made once and kept. Finding one takes no lock and allocates nothing.
template <class Value>
class Memo {
 public:
  /// No lock is held while `make` runs, so threads that miss together each run it, and one wins.
  template <class Make>
  const Value& get(const Key& key, Make&& make) const {
    std::uint32_t hash = 0;
    for (const std::uint32_t part : key) hash = (hash + part) * 0x9e3779b1;
    Bucket& bucket = buckets_[hash >> (32 - bucket_bits)];
    const Value* known = bucket.find(key);
    return known != nullptr ? *known : add(bucket, key, make);
  }

 private:
  static constexpr int bucket_bits = 4;

  struct Entry {
    Key key;
    Value value;
    std::unique_ptr<const Entry> older = {};
  };

  struct Bucket {
    std::atomic<const Entry*> newest = nullptr;
    std::unique_ptr<const Entry> all;

    const Value* find(const Key& key) const {
      const Entry* entry = newest.load(std::memory_order_acquire);
      while (entry != nullptr && entry->key != key) entry = entry->older.get();
      return entry != nullptr ? &entry->value : nullptr;
    }
  };

  template <class Make>
  [[gnu::noinline]] const Value& add(Bucket& bucket, const Key& key, Make& make) const {
    std::unique_ptr<Entry> entry(new Entry{key, make()});
    const std::lock_guard lock(mutex_);
    if (const Value* known = bucket.find(key)) return *known;
    entry->older = std::move(bucket.all);
    bucket.all = std::move(entry);
    bucket.newest.store(bucket.all.get(), std::memory_order_release);
    return bucket.all->value;
  }

  mutable std::array<Bucket, 1 << bucket_bits> buckets_;
  mutable std::mutex mutex_;
};

}  // namespace cukiln::detail
