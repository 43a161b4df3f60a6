#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

namespace cukiln::detail {

/// A vector that stays off the heap until it has more than `Usual` items.
template <class T, std::size_t Usual>
class SmallVector {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() = default;
  explicit SmallVector(std::size_t count, const T& value = {}) {
    while (size_ < count) push_back(value);
  }
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  SmallVector(const std::vector<T>& items) : SmallVector(items.begin(), items.end()) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return size_ <= Usual ? few_.data() : many_.data(); }
  const T* data() const { return size_ <= Usual ? few_.data() : many_.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }
  const T& front() const { return *data(); }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }

  void push_back(T item) {
    if (size_ < Usual) [[likely]] {
      few_[size_++] = std::move(item);
    } else {
      spill(std::move(item));
    }
  }

  bool operator==(const SmallVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  [[gnu::noinline]] void spill(T item) {
    if (size_ == Usual) many_.assign(few_.begin(), few_.end());
    many_.push_back(std::move(item));
    ++size_;
  }

  std::size_t size_ = 0;
  std::array<T, Usual> few_{};
  std::vector<T> many_;
};

}  // namespace cukiln::detail
